"""Say whose each file of a download is, from the names that Canvas, Moodle or people gave it."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from pgtutor_teach.grading.uploads import Upload

CANVAS, MOODLE = "Canvas", "Moodle"
# doejane_LATE_1234_56789_work.ipynb has the name, the user's number and the upload's number.
# Anonymous grading gives LATE_anon_Ab3dE_56789_work.ipynb, and a text entry doejane_1234_text.html.
_CANVAS = re.compile(
    r"(?:(?P<late_anon>LATE_)?anon_(?P<anon>[^_]+)|(?P<name>.+?)(?P<late>_late)?_(?P<user>\d+))"
    r"_(?:(?P<upload>\d+)_.+|(?:text|link)\.html)",
    re.IGNORECASE,
)
_DATE = re.compile(r"(20\d\d_\d\d?_\d\d?|\d\d?_\d\d?_20\d\d|20\d\d[01]\d[0-3]\d_\d{4}(\d\d)?)[_.]")
# Jane Doe_1234_assignsubmission_file_, as a folder or in front of the file's name.
# A group has its own name and number there, and Moodle's default group has no number.
_MOODLE = re.compile(r"(.+?(?:_(\d+))?)_assignsubmission_")


@dataclass(frozen=True)
class Origin:
    """What the name that an LMS gave to a file says."""

    lms: str
    student: str
    user: str  # the student's number in the LMS's gradebook; empty under Canvas's anonymous grading
    upload: int = 0  # Canvas's number of the file; 0 for a text entry
    late: bool = False

    @property
    def name(self) -> str:
        """The student's or the group's name, without the number."""
        return self.student.removesuffix(f"_{self.user}")


def origin_of(file: str) -> Origin | None:
    """Read a file's path, or return None if neither Canvas nor Moodle could have made it."""
    path = PurePosixPath(file)
    for part in path.parts:
        moodle = _MOODLE.match(part)
        if moodle:
            return Origin(MOODLE, moodle[1], moodle[2] or "")
    canvas = _CANVAS.fullmatch(path.name)
    if not canvas:
        return None
    upload, late = int(canvas["upload"] or 0), bool(canvas["late"] or canvas["late_anon"])
    if canvas["anon"]:
        return Origin(CANVAS, f"anon_{canvas['anon']}", "", upload, late)
    if _DATE.match(path.name, canvas.start("user")):
        return None
    return Origin(CANVAS, f"{canvas['name']}_{canvas['user']}", canvas["user"], upload, late)


def by_student(uploads: list[Upload]) -> dict[str, list[Upload]]:
    """Return each student's files, the newest first. Clutter such as .DS_Store is left out."""
    uploads = [upload for upload in uploads if not upload.is_clutter]
    skipped = 1 if _has_common_folder(uploads) else 0
    paths = {u.file: PurePosixPath(*PurePosixPath(u.file).parts[skipped:]) for u in uploads}
    origins = _trusted_origins(paths)

    def recency(upload: Upload) -> tuple[int, int, str]:
        origin = origins.get(upload.file)
        when = origin.upload if origin and origin.lms == CANVAS else int(upload.time or 0)
        return when, len(upload.file), upload.file

    found = defaultdict(list)
    for upload in sorted(uploads, key=recency, reverse=True):
        path = paths[upload.file]
        if upload.problem:  # It must not displace anybody's real work.
            student = upload.file
        elif upload.file in origins:
            student = origins[upload.file].student
        else:
            student = path.parts[0] if len(path.parts) > 1 else path.stem
        found[student].append(upload)
    return dict(sorted(found.items()))


def _trusted_origins(paths: dict[str, PurePosixPath]) -> dict[str, Origin]:
    """A student's own name for a file can look like one of Canvas's, and must not merge two people.

    Canvas's zips are flat, and no two of its files share an upload number. So such a name counts at
    the top, or in a folder that holds the files of several users with realistic upload numbers.
    """
    named = {file: origin_of(file) for file in paths}
    origins = {file: origin for file, origin in named.items() if origin}
    counts = Counter((paths[file].parent, o.student, o.upload) for file, o in origins.items())
    doubled = {student for (_, student, upload), count in counts.items() if upload and count > 1}
    in_folder = defaultdict(set)
    for folder, student, upload in counts:
        if not folder.parts or upload >= 100:
            in_folder[folder].add(student)
    downloads = (users for folder, users in in_folder.items() if not folder.parts or len(users) > 1)
    trusted = set().union(*downloads) - doubled
    return {file: o for file, o in origins.items() if o.lms == MOODLE or o.student in trusted}


def _has_common_folder(uploads: list[Upload]) -> bool:
    """Whether all files are in one top folder that is not a student's, as in a zipped folder."""
    paths = [PurePosixPath(upload.file) for upload in uploads if not upload.problem]
    tops = {path.parts[0] if len(path.parts) > 1 else None for path in paths}
    if len(tops) != 1 or None in tops or origin_of(paths[0].parts[0]):
        return False
    return sum(path.suffix.lower() in (".ipynb", ".zip") for path in paths) > 1

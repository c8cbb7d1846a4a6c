"""Read whose file it is from the names that Canvas and Moodle give to downloads."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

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
    path = PurePosixPath(file)
    if moodle := next(filter(None, map(_MOODLE.match, path.parts)), None):
        return Origin(MOODLE, moodle[1], moodle[2] or "")
    if not (canvas := _CANVAS.fullmatch(path.name)):
        return None
    upload, late = int(canvas["upload"] or 0), bool(canvas["late"] or canvas["late_anon"])
    if canvas["anon"]:
        return Origin(CANVAS, f"anon_{canvas['anon']}", "", upload, late)
    if _DATE.match(path.name, canvas.start("user")):
        return None
    return Origin(CANVAS, f"{canvas['name']}_{canvas['user']}", canvas["user"], upload, late)

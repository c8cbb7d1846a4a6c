"""Sort the files of a download by student."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from pgtutor_teach.grading.names import CANVAS, MOODLE, Origin, origin_of
from pgtutor_teach.grading.uploads import Upload


def by_student(uploads: list[Upload]) -> dict[str, list[Upload]]:
    """Return each student's files, the newest first. Clutter such as .DS_Store is left out."""
    uploads = [upload for upload in uploads if not upload.is_clutter]
    skipped = _has_common_folder(uploads)
    paths = {u.file: PurePosixPath(*PurePosixPath(u.file).parts[skipped:]) for u in uploads}
    origins, found = _trusted_origins(paths), defaultdict(list)
    for upload in uploads:
        path = paths[upload.file]
        if upload.problem:  # It must not displace anybody's real work.
            found[upload.file].append(upload)
        elif origin := origins.get(upload.file):
            when = (origin.upload,) if origin.lms == CANVAS else upload.when
            found[origin.student].append(replace(upload, when=when))
        else:
            found[path.parts[0] if len(path.parts) > 1 else path.stem].append(upload)
    return {
        student: sorted(files, key=lambda u: (u.when, len(u.file), u.file), reverse=True)
        for student, files in sorted(found.items())
    }


def _trusted_origins(paths: dict[str, PurePosixPath]) -> dict[str, Origin]:
    """A student's own name for a file can look like one of Canvas's, and must not merge two people.

    Canvas's zips are flat, and no two of its files share an upload number. So such a name counts at
    the top, or in a folder that holds the files of several users with realistic upload numbers.
    """
    origins = {file: origin for file in paths if (origin := origin_of(file))}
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

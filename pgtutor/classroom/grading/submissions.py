"""Find each student's submission in a folder or a zip. A zip is read without extracting it."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pgtutor import UserError
from pgtutor.support.files import reading

MAX_SUBMISSION_BYTES, MAX_ZIP_ENTRIES, MAX_ZIP_BYTES = 20_000_000, 2_000, 2_000_000_000
# doejane_LATE_1234_56789_coverage-1.ipynb: the name, the user's number, and the upload's.
_CANVAS = re.compile(r"(?P<name>[^_]+)(?P<late>_late)?_(?P<user>\d+)_(?P<upload>\d+)_.+", re.I)
# Jane Doe_1234_assignsubmission_file_, as a folder or in front of the file's name.
_MOODLE = re.compile(r"(.+?_\d+)_assignsubmission_")
_CLUTTER = re.compile(r"__MACOSX|\.ipynb_checkpoints|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")


@dataclass(frozen=True)
class Upload:
    file: str  # its path within the folder or the zip
    when: tuple[int, ...]
    open: Callable[[], IO[Any]]
    problem: str | None = None


@dataclass(frozen=True)
class Submission:
    student: str
    upload: Upload
    note: str = ""

    def read(self) -> bytes:
        if self.upload.problem:
            raise UserError(self.upload.problem)
        try:
            with self.upload.open() as stream:
                content = stream.read(MAX_SUBMISSION_BYTES + 1)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise UserError(f"The file cannot be read ({error}).") from error
        if len(content) > MAX_SUBMISSION_BYTES:
            raise UserError("The file is over the limit of 20 MB.")
        return content


@contextmanager
def submissions_in(path: Path) -> Iterator[list[Submission]]:
    """Yield one submission for each student: their latest notebook, or else their latest file."""
    if path.is_dir():
        yield _group_by_student(path, list(_folder_uploads(path)))
    elif path.suffix.lower() == ".ipynb" and path.is_file():
        yield _group_by_student(path, [Upload(path.name, (), partial(path.open, "rb"))])
    else:
        try:
            with reading(path):
                archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise UserError(f"{path} is neither a folder nor a whole zip file.") from error
        with archive:
            yield _group_by_student(path, _zip_uploads(archive, path))


def _folder_uploads(folder: Path) -> Iterator[Upload]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() or path.is_symlink():
            when = datetime.fromtimestamp(path.lstat().st_mtime).timetuple()[:6]
            problem = "The file is a link to somewhere else." if path.is_symlink() else None
            name = path.relative_to(folder).as_posix()
            yield Upload(name, when, partial(path.open, "rb"), problem)


def _zip_uploads(archive: zipfile.ZipFile, path: Path) -> list[Upload]:
    entries, uploads = archive.infolist(), []
    if len(entries) > MAX_ZIP_ENTRIES or sum(e.file_size for e in entries) > MAX_ZIP_BYTES:
        raise UserError(f"{path} is over the limit of 2,000 entries or 2 GB unpacked.")
    for entry in entries:
        name = entry.filename.replace("\\", "/")
        if not entry.flag_bits & 0x800:  # Many programs write UTF-8 names without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode("utf-8")
        escapes = ".." in name.split("/") or re.match(r"/|[A-Za-z]:", name)
        problem = "The zip entry's path points outside its folder." if escapes else None
        if not name.endswith("/"):
            uploads.append(Upload(name, entry.date_time, partial(archive.open, entry), problem))
    return uploads


def _group_by_student(place: Path, uploads: list[Upload]) -> list[Submission]:
    uploads = [u for u in uploads if not any(map(_CLUTTER.fullmatch, u.file.split("/")))]
    if not uploads:
        raise UserError(f"{place} holds no submissions.")
    skipped, by_student = _has_common_folder(uploads), defaultdict(list)
    for upload in uploads:
        parts = PurePosixPath(upload.file).parts[skipped:]
        student = parts[0] if len(parts) > 1 else PurePosixPath(upload.file).stem
        if upload.problem:  # It must not displace anybody's real work.
            student = upload.file
        elif moodle := next(filter(None, map(_MOODLE.match, parts)), None):
            student = moodle[1]
        elif canvas := _CANVAS.fullmatch(parts[-1]):
            student = f"{canvas['name']}_{canvas['user']}"
            upload = replace(upload, when=(int(canvas["upload"]),))
        by_student[student].append(upload)
    return [_latest_submission(student, own) for student, own in sorted(by_student.items())]


def _has_common_folder(uploads: list[Upload]) -> bool:
    """Whether all files are in one top folder that is not a student's, as in a zipped folder."""
    paths = [PurePosixPath(upload.file) for upload in uploads if not upload.problem]
    tops = {path.parts[0] if len(path.parts) > 1 else None for path in paths}
    if len(tops) != 1 or None in tops or _MOODLE.match(paths[0].parts[0]):
        return False
    return sum(path.suffix.lower() == ".ipynb" for path in paths) > 1


def _latest_submission(student: str, uploads: list[Upload]) -> Submission:
    def rank(upload: Upload) -> tuple:
        return upload.file.lower().endswith(".ipynb"), upload.when, len(upload.file), upload.file

    latest = max(uploads, key=rank)
    notes = [f"The latest notebook of {len(uploads)} files."] if len(uploads) > 1 else []
    if (canvas := _CANVAS.fullmatch(PurePosixPath(latest.file).name)) and canvas["late"]:
        notes.append("Marked late by Canvas.")
    return Submission(student, latest, " ".join(notes))

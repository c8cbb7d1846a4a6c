"""List and read the files of a folder or a zip of submissions. A zip is never extracted."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

from pgtutor import UserError
from pgtutor.support.files import reading

MAX_SUBMISSION_BYTES, MAX_ZIP_ENTRIES, MAX_ZIP_BYTES = 20_000_000, 2_000, 2_000_000_000
_CLUTTER = re.compile(r"__MACOSX|\.ipynb_checkpoints|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")


@dataclass(frozen=True)
class Upload:
    """One file of a download, which is read only on request."""

    file: str  # its path within the folder or the zip
    open: Callable[[], IO[Any]]
    problem: str | None = None
    time: float | None = None  # when it was modified, in seconds since 1970

    @property
    def is_clutter(self) -> bool:
        return any(map(_CLUTTER.fullmatch, self.file.split("/")))

    def read(self) -> bytes:
        if self.problem:
            raise UserError(self.problem)
        try:
            with self.open() as stream:
                content = stream.read(MAX_SUBMISSION_BYTES + 1)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise UserError(f"The file cannot be read ({error}).") from error
        if len(content) > MAX_SUBMISSION_BYTES:
            raise UserError("The file is over the limit of 20 MB.")
        return content

    def members(self) -> list["Upload"]:
        """The files in this one if it is a student's own zip, or else just this one."""
        if not self.file.lower().endswith(".zip"):
            return [self]
        try:
            inside = _zip_uploads(zipfile.ZipFile(io.BytesIO(self.read())), "The zip")
        except zipfile.BadZipFile as error:
            raise UserError("The zip is cut short or damaged.") from error
        inside = [each for each in inside if not each.is_clutter]
        if not inside:
            raise UserError("The zip is empty.")
        return [replace(each, file=f"{self.file}/{each.file}") for each in inside]


@contextmanager
def uploads_in(path: Path) -> Iterator[list[Upload]]:
    """List a folder, a zip or a single notebook. The files can be read inside the `with`."""
    if path.is_dir():
        yield list(_folder_uploads(path))
    elif path.suffix.lower() in (".ipynb", ".py") and path.is_file():
        yield [Upload(path.name, partial(path.open, "rb"), time=path.stat().st_mtime)]
    else:
        try:
            with reading(path):
                archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise UserError(f"{path} is neither a folder nor a whole zip file.") from error
        with archive:
            yield _zip_uploads(archive, str(path))


def _folder_uploads(folder: Path) -> Iterator[Upload]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() or path.is_symlink():
            problem = "The file is a link to somewhere else." if path.is_symlink() else None
            name = path.relative_to(folder).as_posix()
            yield Upload(name, partial(path.open, "rb"), problem, path.lstat().st_mtime)


def _zip_uploads(archive: zipfile.ZipFile, what: str) -> list[Upload]:
    entries, uploads = archive.infolist(), []
    if len(entries) > MAX_ZIP_ENTRIES or sum(e.file_size for e in entries) > MAX_ZIP_BYTES:
        raise UserError(f"{what} is over the limit of 2,000 entries or 2 GB unpacked.")
    for entry in entries:
        name = entry.filename.replace("\\", "/")
        if not entry.flag_bits & 0x800:  # Many programs write UTF-8 names without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode("utf-8")
        escapes = ".." in name.split("/") or re.match(r"/|[A-Za-z]:", name)
        problem = "The zip entry's path points outside its folder." if escapes else None
        if not name.endswith("/"):
            time = None
            if entry.date_time[0] > 1980:  # A zip without times has this year.
                with suppress(ValueError):
                    time = datetime(*entry.date_time).timestamp()
            uploads.append(Upload(name, partial(archive.open, entry), problem, time))
    return uploads

"""Read folders and zips alike, within stated limits. No name in a zip is ever used as a path."""

import contextlib
import functools
import os
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

MAX_FILE_BYTES = 50 << 20
MAX_SUBMISSION_BYTES = 200 << 20
MAX_SUBMISSION_FILES = 2_000
MAX_NESTING = 3  # zips within zips, in one submission
MAX_DOWNLOAD_BYTES = 20 << 30
MAX_DOWNLOAD_FILES = 500_000

JUNK = {"__MACOSX", ".ipynb_checkpoints", "__pycache__", ".git", ".DS_Store", "Thumbs.db"}
DAMAGED = zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, RuntimeError, OverflowError


@dataclass(frozen=True, eq=False)
class Entry:
    parts: tuple[str, ...]
    size: int
    modified: float
    read: Callable[[], bytes]
    unsafe: bool = False  # a link, or a name that points out of the archive
    checksum: int | None = None  # which a zip has, without unpacking

    @property
    def name(self) -> str:
        return "/".join(self.parts)


def _is_junk(parts: tuple[str, ...]) -> bool:
    return not JUNK.isdisjoint(parts) or parts[-1].startswith("._")


def _parts(name: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", name.encode("utf-8", "replace").decode())
    return tuple(part for part in text.split("/") if part not in ("", "."))


def in_zip(archive: zipfile.ZipFile) -> Iterator[Entry]:
    def read(info: zipfile.ZipInfo) -> bytes:
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is not an ordinary zip")  # others unpack with no limit on size
        with archive.open(info) as member:
            return member.read(info.file_size + 1)  # the stated size may be a lie

    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & 0x800:  # macOS writes UTF-8 names without saying so
            with contextlib.suppress(UnicodeError):
                name = name.encode("cp437").decode()
        parts = _parts(name.replace("\\", "/"))  # as old Windows programs write them
        if parts and not name.endswith(("/", "\\")) and not _is_junk(parts):
            modified = time.mktime((*info.date_time, 0, 0, -1))
            unsafe = ".." in parts or name[0] in "/\\" or info.external_attr >> 28 == 0xA
            reader = functools.partial(read, info)
            yield Entry(parts, info.file_size, modified, reader, unsafe, info.CRC)


def in_folder(folder: Path) -> Iterator[Entry]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(set(folders) - JUNK)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for path in (Path(parent, name) for name in sorted(files) + links):
            if not _is_junk(parts := _parts(path.relative_to(folder).as_posix()) or ("_",)):
                info, unsafe = path.lstat(), path.is_symlink() or not path.is_file()
                yield Entry(parts, info.st_size, info.st_mtime, path.read_bytes, unsafe)


class Allowance:
    """What one submission may still hold."""

    def __init__(self) -> None:
        self.bytes, self.files = MAX_SUBMISSION_BYTES, MAX_SUBMISSION_FILES

    def read(self, entries: Iterable[Entry]) -> dict[str, bytes | None]:
        """Each file by name, or None for one that does not fit."""
        return {e.name: e.read() if self._admits(e.size) else None for e in entries}

    def _admits(self, size: int) -> bool:
        if size > min(MAX_FILE_BYTES, self.bytes) or not self.files:
            return False
        self.bytes, self.files = self.bytes - size, self.files - 1
        return True


def notebooks_first(entries: Iterable[Entry]) -> list[Entry]:
    """Notebooks first, so that a heap of other files cannot use up the allowance."""
    return sorted(entries, key=lambda entry: (".ipynb" not in entry.parts[-1], entry.size))

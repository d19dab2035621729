"""From a path or a URL to the bytes of one table, through any compression."""

import bz2
import gzip
import http.client
import io
import lzma
import re
import tempfile
import unicodedata
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from par_ppl.errors import InputError, quoted
from par_ppl.limits import check_size

# By its first bytes, since a download's name often tells nothing, and exports are often misnamed.
KINDS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ\0",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1",
    "snap": rb"\s*(product|review|beer|wine)/\w+: ",
    "text": rb"",
}
DECOMPRESSORS: dict[str, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
COMPRESSED = (".gz", ".bz2", ".xz")
TABLES = ".csv .tsv .tab .txt .json .jsonl .ndjson .votes .parquet .pq .xlsx .xlsm .xlsb .xls .ods".split()  # noqa: SIM905
OF_A_WORKBOOK = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
BESIDE_THE_DATA = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|(readme|licen[sc]e)[^/]*$)", re.IGNORECASE)
MOST_LAYERS = 3
PATIENCE = 60  # seconds, for a server that sends nothing
PIECE = 2**20  # bytes


class Content(NamedTuple):
    file: Any
    """It can be read more than once."""
    kind: str
    suffix: str
    sheet: str | None
    """The one asked for, unless that chose a zip's file."""


def opened(source: str, sheet: str | None, stack: ExitStack) -> Content:
    """`stack` closes what was opened."""
    is_url = source.lower().startswith(("http://", "https://"))
    file, name = _downloaded(source, stack) if is_url else (stack.enter_context(_local(source)), source)
    file = file if file.seekable() else _copied(file, stack)
    stored = file.seek(0, io.SEEK_END)
    check_size(stored, stored)
    for _ in range(MOST_LAYERS + 1):
        kind, suffix = _kind(file), _suffix(name)
        if kind in DECOMPRESSORS:
            file = io.BufferedReader(_Bounded(DECOMPRESSORS[kind](file), stored), PIECE)
            continue
        if kind == "zip":
            archive = zipfile.ZipFile(file)
            check_size(sum(member.file_size for member in archive.infolist()), stored)
            if not OF_A_WORKBOOK.intersection(archive.namelist()):
                name, sheet = _table_in(archive, sheet)
                file = _member(archive, name)
                continue
            kind = "workbook"
        if kind == "text" and suffix not in ("", *TABLES) and not is_url:
            raise InputError(f"{suffix} is not a known format. Use .csv, .tsv, .xlsx, .jsonl or .parquet.")
        file.seek(0)
        return Content(file, kind, suffix, sheet)
    raise InputError(f"It is compressed more than {MOST_LAYERS} times over. Unpack it first.")


def chosen(names: Sequence[str], typed: str, what: str) -> str:
    """By its name, in any case and with or without its folder; or else by its number, from 1."""

    def plain(name: str) -> str:
        return unicodedata.normalize("NFC", name).strip().casefold()

    for matches in (
        [name for name in names if name == typed],
        [name for name in names if plain(str(typed)) in (plain(name), plain(PurePath(name).name))],
        [name for number, name in enumerate(names, 1) if str(number) == str(typed)],
    ):
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"No one {what} is called {typed!r}. There are {quoted(names)}.")


def ambiguous(names: Sequence[str], what: str) -> InputError:
    return InputError(
        f"Several {what}s could be the table: {quoted(names)}. Choose one with --sheet NAME, or sheet='NAME' in Python."
    )


def _local(path: str) -> Any:
    if "://" in path:
        raise InputError("A URL must start with http:// or https://.")
    return Path(path).expanduser().open("rb")


def _downloaded(url: str, stack: ExitStack) -> tuple[Any, str]:
    """The file, and the name that the server gives it."""
    try:
        response = urllib.request.urlopen(urllib.parse.quote(url, safe="%/:=&?~#+!$,;'@()*[]"), timeout=PATIENCE)
    except ValueError, http.client.InvalidURL:  # whose message may hold a password
        raise InputError("That is not a whole URL, or it has a user and password, which cannot be used.") from None
    with response:
        check_size(response.length or 0, response.length or 0)
        file = _copied(response, stack)
        if response.length:
            raise EOFError(f"the last {response.length:,} bytes did not arrive")
        return file, response.headers.get_filename() or urllib.parse.urlparse(url).path


def _copied(stream: Any, stack: ExitStack) -> Any:
    file = stack.enter_context(tempfile.SpooledTemporaryFile(256 * PIECE))  # noqa: SIM115
    while piece := stream.read(PIECE):
        file.write(piece)
        check_size(file.tell(), file.tell())
    return file


def _kind(file: Any) -> str:
    file.seek(0)
    start = file.read(64)
    file.seek(0)
    return next(kind for kind, pattern in KINDS.items() if re.match(pattern, start))


def _suffix(name: str) -> str:
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in COMPRESSED else path.suffix


def _table_in(archive: zipfile.ZipFile, sheet: str | None) -> tuple[str, str | None]:
    """Its name; and `sheet`, if that is left to choose within it."""
    names = [name for name in archive.namelist() if _suffix(name) in TABLES and not BESIDE_THE_DATA.search(name)]
    if not names:
        raise InputError("It is a zip with no table in it: no .csv, .tsv, .xlsx, .jsonl or .parquet file.")
    if len(names) == 1:
        return names[0], sheet if _suffix(names[0]).startswith((".xls", ".ods")) else None
    if sheet is None:
        raise ambiguous(names, "file")
    return chosen(names, sheet, "file"), None


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    try:
        return archive.open(name)
    except RuntimeError:
        raise InputError("It has a password, or an unusual compression. Unpack it first.") from None


class _Bounded(io.RawIOBase):
    """A decompressed stream, which tells its size only by being read."""

    def __init__(self, stream: Any, stored: int) -> None:
        self.stream, self.stored = stream, stored

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        check_size(self.stream.tell(), self.stored)
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self.read(PIECE):
            pass
        return self.stream.seek(offset, whence)

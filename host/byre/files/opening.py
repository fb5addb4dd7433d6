"""Opening a user's file, plain or gzip, and telling the containers apart."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TextIO

from byre.errors import ByreError

Container = Literal["text", "gzip", "excel", "parquet", "Axivity", "ActiGraph", "GENEActiv"]
SIGNATURES: dict[bytes, Container] = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"PAR1": "parquet",
    b"MD\xfc\x03": "Axivity",
    b"Device Identity\nDevice Unique Serial Code:": "GENEActiv",
}


def container_of(path: Path) -> Container:
    """Told by content, since files are renamed and uploaded under any name."""
    if not path.is_file():
        cause = "is not a plain file; save the data to one" if path.exists() else "does not exist"
        raise ByreError(f"{path} {cause}")
    with path.open("rb") as file:
        start = file.read(64).replace(b"\r\n", b"\n")
    if start.startswith(b"PK") and _is_actigraph(path):
        return "ActiGraph"
    return next((kind for mark, kind in SIGNATURES.items() if start.startswith(mark)), "text")


def _is_actigraph(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "info.txt" in archive.namelist()
    except zipfile.BadZipFile:
        return path.suffix.lower() == ".gt3x"


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[tuple[TextIO, Callable[[], float]]]:
    """Yield the text, with every line end as `\\n`, and a function for the share read so far."""
    zipped, size = container_of(path) == "gzip", max(path.stat().st_size, 1)
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with path.open("rb") as file:
        try:
            text = io.TextIOWrapper(gzip.GzipFile(fileobj=file) if zipped else file, codec)
            yield text, lambda: file.tell() / size
        except UnicodeError:
            raise ByreError(
                f"{path} is not {encoding} text; save it as CSV UTF-8 or as an Excel workbook, "
                "or name its encoding, such as --encoding cp1252 or --encoding utf-16"
            ) from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ByreError(f"{path}: the gzip file is damaged or cut short ({error})") from None


def holds_reed_digits(path: Path, encoding: str = "utf-8") -> bool:
    """Whether a file starts as reed digits do. A stray character is left for their reader."""
    if container_of(path) not in ("text", "gzip"):
        return False
    with open_text(path, encoding) as (text, _):
        start = "".join(text.read(4096).split())
    return sum(each not in "0123" for each in start) < len(start) / 5

"""A file that came over the web, kept in a private folder for as long as it is read."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from byre.errors import ByreError

MAX_UPLOAD_BYTES = 50_000_000


@contextmanager
def saved_upload(name: str, content: IO[bytes]) -> Iterator[Path]:
    """Yield a path to read. Errors raised meanwhile name the file as the user knows it."""
    safe_name = re.sub(r"[^\w.() -]", "_", re.split(r"[/\\]", name)[-1])[-60:].strip(". ")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, safe_name or "upload")
        with path.open("wb") as file:
            while chunk := content.read(1 << 20):
                if file.tell() + len(chunk) > MAX_UPLOAD_BYTES:
                    raise ByreError(
                        f"{path.name} is over the limit of {MAX_UPLOAD_BYTES // 10**6} MB "
                        "for an upload; use the command line"
                    )
                file.write(chunk)
        try:
            yield path
        except ByreError as error:
            raise ByreError(str(error).replace(folder + os.sep, "")) from None

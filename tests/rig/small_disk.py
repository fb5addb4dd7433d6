"""A disk of a few megabytes for one test."""

import errno
import shutil
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock


class SmallDisk:
    def __init__(self, folder, size):
        self.folder, self.size = folder, size

    def used(self):
        files = [file.stat() for file in self.folder.rglob("*") if file.is_file()]
        return sum({file.st_ino: file.st_size for file in files}.values())

    def fill(self, leaving=0):
        """Let another program take the free space."""
        with open(self.folder / "other", "ab", buffering=0) as file:
            try:
                file.write(bytes(max(shutil.disk_usage(self.folder).free - leaving, 0)))
            except OSError as error:
                assert error.errno == errno.ENOSPC

    def free_up(self):
        (self.folder / "other").unlink()


@contextmanager
def small_disk(folder, size):
    """A real file system where this user may mount one.

    Elsewhere the folder only reports that size, and `used()` shows whether it would have done.
    """
    folder.mkdir()
    disk = SmallDisk(folder, size)
    command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if shutil.which("mount") and not subprocess.run(command, capture_output=True).returncode:
        try:
            yield disk
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
        return

    def usage(_path):
        return SimpleNamespace(total=size, free=max(size - disk.used(), 0))

    with mock.patch("shutil.disk_usage", usage):
        yield disk

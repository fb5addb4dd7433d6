"""Runs a script in MicroPython with a Pico W's littlefs at /flash, holding the real firmware."""

import subprocess
import tempfile
from pathlib import Path

from byre.flash import bundle

PRELUDE = """
import os, sys, vfs

memory = memoryview(bytearray(848 * 1024))

class Device:
    '''Once `writes_left` runs out it does half of a write or erase, and then fails for good.'''

    def __init__(self, writes_left=1 << 40):
        self.writes_left = writes_left

    def readblocks(self, block, buffer, offset=0):
        if self.writes_left < 0:
            return -5
        buffer[:] = memory[block * 4096 + offset :][: len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        self.writes_left -= 1
        if self.writes_left >= -1:
            start, length = block * 4096 + offset, len(buffer) >> (self.writes_left < 0)
            memory[start : start + length] = buffer[:length]
        return -5 * (self.writes_left < 0)

    def ioctl(self, operation, block):
        if operation == 6:
            return self.writeblocks(block, ERASED)
        return {4: len(memory) // 4096, 5: 4096}.get(operation, 0)

def restart(writes_left=1 << 40):
    vfs.umount("/flash")
    vfs.mount(vfs.VfsLfs2(Device(writes_left), progsize=256), "/flash")

ERASED = b"\\xff" * 4096
vfs.VfsLfs2.mkfs(Device(), progsize=256)
vfs.mount(vfs.VfsLfs2(Device(), progsize=256), "/flash")
os.mkdir("/flash/lib")
for package in os.listdir("lib"):
    os.mkdir("/flash/lib/" + package)
    for name in os.listdir("lib/" + package):
        path = "lib/" + package + "/" + name
        with open(path, "rb") as source, open("/flash/" + path, "wb") as copy:
            copy.write(source.read())
sys.path.insert(0, "lib")
"""


def run_on_littlefs(script, files=None):
    """`files`, by name, are in the working folder. Returns what was printed."""
    firmware = {f"lib/{path}": code for path, code in bundle.bundle_for(bundle.MPY_VERSION).items()}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (firmware | (files or {})).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        command = ["micropython", "-X", "heapsize=16M", "-c", PRELUDE + script]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

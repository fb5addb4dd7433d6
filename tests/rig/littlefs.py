"""Runs a script in MicroPython with a Pico W's littlefs at /flash, and the real firmware."""

from rig.native import run_natively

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
"""


def run_on_littlefs(script, files=None):
    """`files`, by name, are in the working folder. Returns what was printed."""
    return run_natively(PRELUDE + script, files, heap="16M")

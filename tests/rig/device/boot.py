"""Turns the unix interpreter into a board, runs its main.py, then leaves the REPL open."""

import gc
import sys

import clock
import control
import fake_machine
import flash
import sensors
import usb
import vfs
import world
from world import SPEC


def _power_on():
    control.names.update(clock=clock, machine=fake_machine, world=world, sensors=sensors)
    control.names.update(usb=usb, flash=flash, gc=gc, sys=sys)
    clock.ticks_offset_us = SPEC["start_ticks"] * 1000
    for name in SPEC["plugins"]:
        control.names[name] = __import__(name)
    sys.modules.update(time=clock, machine=fake_machine, sys=usb.FakeSys())

    memory = flash.Flash()
    try:
        volume = vfs.VfsLfs2(memory, progsize=flash.PAGE_BYTES)
    except OSError:
        vfs.VfsLfs2.mkfs(memory, progsize=flash.PAGE_BYTES)
        volume = vfs.VfsLfs2(memory, progsize=flash.PAGE_BYTES)
    vfs.umount("/")
    vfs.mount(volume, "/")
    sys.path[:] = ["", "/lib"]


def _run_main():
    try:
        with open("main.py") as file:
            source = file.read()
    except OSError:
        return
    clock.real_time = SPEC["real_time"]
    try:
        exec(source, {"__name__": "__main__"})
    except BaseException as error:
        sys.print_exception(error)
    clock.real_time = True
    if fake_machine.WDT.timeout_ms:
        control.tell_console(f"watchdog {fake_machine.WDT.timeout_ms}")


_power_on()
control.tell_console("up")
if SPEC["run_main"]:
    _run_main()

"""Setting up the process for a command. No library may do this."""

import atexit
import ctypes
import gc
import os
import sys
from contextlib import suppress

M_ARENA_MAX = -8  # of glibc's malloc.h


def run_lean() -> None:
    """For a short command that may load numba. It does nothing once numpy has been imported."""
    if "numpy" not in sys.modules:
        # Each BLAS thread would reserve 40 MB, and only slow these commands down.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Searching all of numba's objects for garbage would cost 0.3 s.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)


def share_one_heap() -> None:
    """glibc gives each of the daemon's twenty threads a heap, though only one runs at a time."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)

"""Setting up the process for a short command that may load numba. No library may do this."""

import atexit
import gc
import os
import sys


def run_lean() -> None:
    """It does nothing once numpy has been imported, as in a program that calls a command."""
    if "numpy" not in sys.modules:
        # Each BLAS thread would reserve 40 MB, and only slow these commands down.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Searching all of numba's objects for garbage would cost 0.3 s.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)

"""Runs a kernel as plain Python until there is enough work to repay loading numba."""

import hashlib
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from pickle import UnpicklingError
from subprocess import PIPE, STDOUT, Popen
from types import FunctionType
from typing import Any

import numpy as np

log = logging.getLogger(__name__)

# Measured: numba and a cached kernel load in 0.4 s and take 100 MB. A daemon with little to
# filter is better off without, so it forgives itself a share of the time that passes.
PATIENCE_S, DAEMON_PATIENCE_S, FORGIVEN_SHARE = 0.1, 5.0, 0.02
SLOWER_THAN_COMPILING_S = 10.0
# Not the whole of "fast maths", which would take NaN for a number.
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}
# A helper allocates nothing and is not called from Python, so it is spared the means for both.
LEAN = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}


class _Account:
    """The seconds that this process has lately spent on kernels that were not compiled."""

    def __init__(self) -> None:
        self.may_wait, self.has_numba = True, False
        self._spent_s, self._when_s = 0.0, time.monotonic()

    def affords(self, job_s: float) -> bool:
        before_s, self._when_s = self._when_s, time.monotonic()
        self._spent_s = max(self._spent_s - FORGIVEN_SHARE * (self._when_s - before_s), 0) + job_s
        patience_s = PATIENCE_S if self.may_wait else DAEMON_PATIENCE_S
        return not self.has_numba and self._spent_s < patience_s and job_s < 2 * PATIENCE_S


_account = _Account()


@contextmanager
def compiling_aside() -> Iterator[None]:
    """For a daemon: another process compiles the kernels, which meanwhile run uncompiled."""
    _account.may_wait = False
    try:
        yield
    finally:
        _account.may_wait = True


class Kernel:
    """A function of numbers and arrays. Those that it fills must be C-contiguous."""

    def __init__(self, function: Any) -> None:
        self.plain = function
        self.compiled: Callable[..., Any] | None = None
        self._aside: threading.Thread | None = None
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any, plain_s: float) -> Any:
        """`plain_s` is about how long the job would take uncompiled."""
        given = [_usual(argument) for argument in arguments]
        if not self.compiled and not _account.affords(plain_s):
            if _account.may_wait:
                self.load(_signature(given))
            else:
                self._ask_aside(_signature(given), wait=plain_s > SLOWER_THAN_COMPILING_S)
        if self.compiled:
            return self.compiled(*given)
        with np.errstate(all="ignore"):
            return self.plain(*given)

    def load(self, signature: str) -> None:
        """From numba's cache: beside this file or, if that is read-only, in the user's own."""
        name, function = self.plain.__name__, _with_compiled_helpers(self.plain)
        # numba would notice a change in the kernel's own file only.
        sources = b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
        function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:8]
        compiled = import_module("numba").njit(function, nogil=True, **OPTIONS)
        try:
            compiled.enable_caching()
            if not any(Path(compiled.stats.cache_path).glob(f"*{function.__qualname__}*.nbc")):
                log.warning("Compiling %s for this computer; that is needed only once.", name)
            compiled.compile(signature)
        except (EOFError, UnpicklingError):  # a power cut spoilt the cache
            compiled.recompile()
        except (RuntimeError, OSError) as error:
            log.warning("Compiling %s, which cannot be kept; set NUMBA_CACHE_DIR. %s", name, error)
        compiled.compile(signature)
        self.compiled, _account.has_numba = compiled, True

    def _ask_aside(self, signature: str, wait: bool) -> None:
        def load() -> None:
            # Compiling here would hold the interpreter's lock, and keep memory for good.
            name = self.plain.__name__
            script = f"from {self.plain.__module__} import {name}; {name}.load({signature!r})"
            command = [sys.executable, "-Pc", script]
            # In a session of its own, so that Ctrl-C ends only the daemon.
            with Popen(
                command, stdout=PIPE, stderr=STDOUT, text=True, start_new_session=True
            ) as child:
                for line in child.stdout or ():
                    log.warning("%s", line.rstrip())
            self.load(signature)

        with self._lock:
            if not self._aside:
                self._aside = threading.Thread(target=load, daemon=True)
                self._aside.start()
        if wait:
            self._aside.join()


def _usual(argument: Any) -> Any:
    """numba would compile again for an array that is read-only or strided."""
    if isinstance(argument, np.ndarray) and not argument.flags.carray:
        return argument.copy()
    return argument


def _signature(arguments: list[Any]) -> str:
    types = (
        each.dtype.name + (f"[{':, ' * (each.ndim - 1)}::1]" if each.ndim else "")
        for each in map(np.asarray, arguments)
    )
    return f"({', '.join(types)},)"


def _with_compiled_helpers(function: Any) -> Any:
    from byre.statespace.kernels.tiles import multiply_tile

    scope = function.__globals__ | {"COMPILED": True, "multiply_tile": multiply_tile}
    for name in function.__code__.co_names:
        if isinstance(scope.get(name), FunctionType):
            scope[name] = _helper(scope[name])
    return FunctionType(function.__code__, scope)


@cache
def _helper(function: Any) -> Any:
    return import_module("numba").njit(_with_compiled_helpers(function), **(OPTIONS | LEAN))

"""Measuring a call or a whole command. CPU time is used where it can be: it shrugs off load."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall_s:6.2f} s wall {self.cpu_s:6.2f} s CPU {self.peak_mb:5.0f} MB"


def best_cpu_s(work: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(repeats))


# A child's peak memory starts at its parent's, so a small launcher stands between the two.
LAUNCHER = """
import resource, subprocess, sys
code = subprocess.call([sys.executable, "-m", "byre", *sys.argv[1:]], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(code)
"""


def command_cost(*arguments: object, home: Path | None = None) -> Cost:
    """Run `byre ARGUMENTS`, start-up included, in `home` or else an empty one."""
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, *map(str, arguments)],
            env=os.environ | {"BYRE_HOME": str(home or scratch), "TZ": "UTC"},
            capture_output=True,
            text=True,
        )
        wall_s = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"byre {arguments[0]} failed: {done.stderr}")
    return Cost(wall_s, *map(float, done.stdout.split()))


def running_cost(pid: int) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    cpu_s = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return cpu_s, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6

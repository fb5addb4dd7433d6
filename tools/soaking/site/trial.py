"""A run with faults, judged beside the same animals' run without."""

import logging
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from soaking.site.fixes import Fix
from soaking.site.oracle import Oracle
from soaking.site.pi import Heard
from soaking.site.run import Run
from soaking.site.world import RUNS_A_BARN, Fault, draw_barn, draw_faults


@dataclass(frozen=True)
class Trial:
    faults: list[Fault]
    heard: list[Heard]
    verdicts: list[str]
    breaches: list[str]


def trial(seed: int, without: Fix | None = None) -> Trial:
    return trial_with(seed // RUNS_A_BARN, draw_faults(seed), without)


def trial_with(barn_number: int, faults: list[Fault], without: Fix | None = None) -> Trial:
    barn, usual = draw_barn(barn_number), fault_free(barn_number) if faults else None
    logging.disable(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory(prefix="byre-site-") as folder, ExitStack() as stack:
            for patch in without.taken_out() if without else ():
                stack.enter_context(patch)
            outcome = Run(Path(folder), barn, faults).play()
            oracle = Oracle(barn, faults, outcome, usual.heard if usual else outcome.heard)
            verdicts = [verdict for _, verdict in oracle.verdicts()]
            breaches = oracle.breaches() + (usual.breaches if usual else [])
            return Trial(faults, outcome.heard, verdicts, breaches)
    finally:
        logging.disable(logging.NOTSET)


@cache
def fault_free(barn_number: int) -> Trial:
    return trial_with(barn_number, [])

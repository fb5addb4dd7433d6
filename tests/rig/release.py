"""The files that release 0.1.0 wrote."""

import shutil
from pathlib import Path

RELEASE = Path(__file__).parent.parent / "data" / "release-0.1.0"
# The moment at which its site was saved: 2026-11-10 14:00 in Copenhagen.
SAVED_MS = 1_794_315_600_000


def unpack_home(folder):
    shutil.unpack_archive(RELEASE / "home.zip", folder)
    return folder

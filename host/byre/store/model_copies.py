"""Copies of models in the site's home, so that backups hold what results were made with."""

import hashlib
from pathlib import Path

import msgspec

from byre.settings.file import write_private

MODELS_FOLDER = "models"


def fingerprint(model: object) -> str:
    return hashlib.sha256(msgspec.json.encode(model)).hexdigest()[:12]


def keep_model(home: Path, model: object, content: bytes) -> None:
    write_private(home / MODELS_FOLDER / f"{fingerprint(model)}.json", content)

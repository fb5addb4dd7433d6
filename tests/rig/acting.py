"""Samples of an animal that acts out a list of labels."""

import csv
import io
from datetime import UTC

import numpy as np

from byre.files.writing import sample_columns, write_table
from byre.records import Samples

START_MS = 1_768_467_600_000  # 2026-01-15 09:00 UTC
POSES = {  # roll in degrees, and noise in milli-g
    "high_active": (0, 250),
    "medium_active": (0, 75),
    "lying_side_1": (80, 10),
    "lying_side_2": (-80, 10),
    "lying_sternal": (10, 20),
}


def acted(labels, seconds, seed=0, turn=0):
    """Each label in turn for that long, on a collar turned by so many degrees."""
    labels = np.repeat(labels, 4 * seconds)
    roll, noise = np.transpose([POSES[label] for label in labels])
    roll = np.radians(roll + turn)
    gravity = 1000 * np.transpose([0 * roll, np.sin(roll), np.cos(roll)])
    mg = np.random.default_rng(seed).normal(gravity, noise[:, None])
    return Samples(START_MS + 250 * np.arange(len(mg)), mg.astype(np.int16), labels)


def saved(path, samples):
    write_table(path, sample_columns(path.stem, samples, UTC))
    return path


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))

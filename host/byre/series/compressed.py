"""The file that `byre compress` writes: a mark, a version byte, and zlib-packed MessagePack."""

import zlib
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from byre.errors import ByreError, refuse_newer
from byre.files.sources import MAX_CELLS
from byre.files.writing import Columns, replacing
from byre.records import Floats
from byre.series.channels import MOST_CHANNELS, Channels
from byre.statespace.dynammo.compression import SIZES, Summary

MARK = b"byre-dynammo\n"
VERSION = 1
MOST_UNPACKED_BYTES = 1 << 30


class Part(msgspec.Struct, frozen=True):
    """One series. Arrays are little-endian, and positions are stored as steps from the last."""

    length: int
    rows: bytes  # int32: the table's rows that belong to it
    row_ticks: bytes  # int32: the tick of each
    offset: bytes  # float64
    scale: bytes  # float64
    F: bytes  # float32, (channels, states)
    G: bytes  # float32, (states, states)
    ticks: bytes  # int32
    states: bytes  # float32, (ticks, states)


class Document(msgspec.Struct, frozen=True):
    header: list[str]
    rows: int
    kept: dict[int, list[str]]  # the columns that are no channels, by position
    parts: list[Part]


def save_compressed(path: Path, channels: Channels, summaries: list[Summary]) -> int:
    """Returns the file's size in bytes."""
    parts = [
        Part(
            summary.length,
            _steps(series.rows),
            _steps(series.ticks),
            summary.offset.astype("<f8").tobytes(),
            summary.scale.astype("<f8").tobytes(),
            summary.F.astype("<f4").tobytes(),
            summary.G.astype("<f4").tobytes(),
            _steps(summary.ticks),
            summary.states.astype("<f4").tobytes(),
        )
        for series, summary in zip(channels.series, summaries, strict=True)
    ]
    table, every = channels.table, range(len(channels.table.header))
    kept = {at: table.text(at).tolist() for at in every if at not in channels.columns}
    document = Document([channels.name_of(at) for at in every], len(table), kept, parts)
    with replacing(path) as file:
        return file.write(MARK + bytes([VERSION]) + zlib.compress(msgspec.msgpack.encode(document)))


def load_compressed(path: Path) -> tuple[list[str], Columns, Floats]:
    """The header, the columns that were kept as they stood, and the others' decoded values."""
    with path.open("rb") as file:
        if file.read(len(MARK)) != MARK:
            raise ByreError(f"{path} was not written by `byre compress`")
        refuse_newer(path, int.from_bytes(file.read(1)), VERSION)
        packed = file.read(MOST_UNPACKED_BYTES)
    try:
        unpacker = zlib.decompressobj()
        unpacked = unpacker.decompress(packed, MOST_UNPACKED_BYTES)
        _require(unpacker.eof, "it ends too soon")
        return _decode(msgspec.msgpack.decode(unpacked, type=Document))
    except (zlib.error, ValueError, IndexError) as error:
        raise ByreError(f"{path} is damaged: {error}") from None


def _decode(document: Document) -> tuple[list[str], Columns, Floats]:
    header, width = document.header, len(document.header) - len(document.kept)
    kept = {header[at]: pl.Series(cells, dtype=pl.String) for at, cells in document.kept.items()}
    _require(len(set(header)) == width + len(kept), "its columns do not fit its header")
    _require(all(len(cells) == document.rows for cells in kept.values()), "a column is cut short")
    ticks = max(document.rows, sum(abs(part.length) for part in document.parts))
    _require(0 < width <= MOST_CHANNELS and ticks * width <= 2 * MAX_CELLS, "it is too large")
    values = np.full((document.rows, width), np.nan)
    for part in document.parts:
        F = np.frombuffer(part.F, "<f4").reshape(width, -1)
        states, stored = F.shape[1], _positions(part.ticks)
        in_order = stored[0] == 0 and (np.diff(stored, append=part.length) > 0).all()
        _require(in_order and states <= max(SIZES), "its states are out of order, or too large")
        summary = Summary(
            part.length,
            np.frombuffer(part.offset, "<f8"),
            np.frombuffer(part.scale, "<f8"),
            F,
            np.frombuffer(part.G, "<f4").reshape(states, states),
            stored,
            np.frombuffer(part.states, "<f4").reshape(len(stored), states),
        )
        values[_positions(part.rows)] = summary.decode()[_positions(part.row_ticks)]
    return header, kept, values


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _steps(positions: np.ndarray) -> bytes:
    return np.diff(positions, prepend=0).astype("<i4").tobytes()


def _positions(steps: bytes) -> np.ndarray:
    return np.frombuffer(steps, "<i4").cumsum()

"""Each target is an endless generator that tries one case a turn. A crash is an exception."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from random import Random

import msgspec
import numpy as np

from byre.errors import ByreError
from byre.ingest.replay import replay_capture
from byre.ingest.service import Ingest
from byre.links.capture import AnyEntry, CaptureWriter, DataEntry, NodeEntry, read_capture
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import nodes, raw
from byre.store.database import Database
from byre.times import MINUTE_MS
from byre_shared import codec, frames, records, varint
from byre_shared.decoding import decode
from byre_shared.host_side import Data, on_step
from byre_shared.messages import pack_data_head

START_MS = 1_800_000_000_000
NODE = nodes.Enrolment("0a0b0c0d", bytes(32), "both", "", START_MS)
SPECIAL = (b"\0", b"\x03", b"\x7f", b"\x80", b"\xc0", b"\xdb", b"\xff", b"\xff\xff\xff\xff\xff\x7f")


def mutate(data: bytes, random: Random) -> bytes:
    for _ in range(random.choice((1, 1, 2, 8))):
        # Half of the changes fall near the start, where the structure is.
        at = random.randint(0, min(len(data), random.choice((40, len(data)))))
        new = random.choice(
            (
                b"",
                random.randbytes(1),
                random.randbytes(random.randrange(30)),
                random.choice(SPECIAL) * random.choice((1, 1, 5, 600)),
                data[random.randint(0, len(data)) :][:300],
            )
        )
        data = data[:at] + new + data[at + random.choice((0, 1, 1, len(new), len(data))) :]
    return data


def frame_cases(random: Random, folder: Path) -> Iterator[None]:
    """Both ends of a live conversation hear damaged bursts, and sound frames of any content."""
    db = Database(folder, durable=False)
    nodes.enrol(db, NODE)
    node = _node(random)
    talk = Ingest(db).open("fuzz")

    def damaged(burst: bytes) -> bytes:
        sound = frames.Decoder().feed(burst)
        if not sound or random.random() < 0.5:
            return mutate(burst, random)
        kind, number, index, payload = random.choice(sound)
        kind, index = (random.choice((old, random.randrange(16))) for old in (kind, index))
        return frames.encode(kind, number, mutate(payload, random)[: frames.MAX_PAYLOAD], index)

    answer = b""
    while True:
        node.run_until(node.now_ms + 200)
        if not node.recorder.has_open_pattern():
            node.play_reeds(node.now_ms + 10, [(1, 100), (0, 50), (2, 100)])
        node.receive(damaged(answer) + answer * (random.random() < 0.7))
        said = b"".join(node.transmit(random.choice((20, 244))))
        answer = talk.feed(damaged(said) + said * (random.random() < 0.7), node.now_ms)
        answer += talk.poll(node.now_ms)
        yield


def codec_cases(random: Random, folder: Path) -> Iterator[None]:
    """What is coded comes back, and what is damaged is decoded or refused."""
    while True:
        count, spread = random.choice((1, 2, 20, 504)), random.choice((0, 5, 300, 20_000))
        values = [on_step(round(random.gauss(0, spread))) for _ in range(3 * count)]
        encoder = codec.Encoder(count)
        for at in range(0, len(values), 3):
            encoder.add(values[at : at + 3])
        coded = bytes(encoder.coded())
        assert list(decode(coded, count)) == values
        for _ in range(20):
            claimed = random.choice((count, count, random.randrange(600), 1 << 40))
            with suppress(ValueError):
                assert len(decode(mutate(coded, random), claimed)) == 3 * claimed
            yield


def capture_cases(random: Random, folder: Path) -> Iterator[None]:
    """Damage to the file, and damage beneath correct checksums, which reaches the intake."""
    sound, path = _record_capture(random, folder), folder / "damaged"
    entries = list(read_capture(sound))
    db = Database(folder / "replayed", durable=False)
    tables = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    while True:
        path.unlink(missing_ok=True)
        if random.random() < 0.3:
            path.write_bytes(mutate(sound.read_bytes(), random))
        else:
            writer = CaptureWriter(path)
            for entry in entries:
                writer.write(_damaged_entry(entry, random) if random.random() < 0.2 else entry)
            writer.close()
        with suppress(ByreError):
            replay_capture(path, db)
            list(raw.read_samples(db, NODE.id))
        with db.transaction():
            for table in reversed(tables):
                db.execute(f"DELETE FROM {table}")
        raw.raw_database(db).execute("DELETE FROM segments")
        yield


def _node(random: Random) -> SimNode:
    mg = np.random.default_rng(random.getrandbits(32)).normal(0, 40, (20_000, 3)).astype(int)
    return SimNode(NODE.id, NODE.key, START_MS, mg)


def _record_capture(random: Random, folder: Path) -> Path:
    db = Database(folder / "live", durable=False)
    nodes.enrol(db, NODE)
    node = _node(random)
    node.play_reeds(START_MS + 3 * MINUTE_MS - 500, [(1, 400), (0, 50), (2, 100)])
    visit(node, Ingest(db).open("fuzz"), START_MS + MINUTE_MS)
    with Ingest(db, folder / "sound") as ingest:
        for minute in (3, 4, 7):
            visit(node, ingest.open("fuzz"), START_MS + minute * MINUTE_MS)
            if minute == 4:
                node.cut_power()
    return folder / "sound"


def _damaged_entry(entry: AnyEntry, random: Random) -> AnyEntry:
    name = random.choice(entry.__struct_fields__)
    value = getattr(entry, name)
    if isinstance(value, int):
        value = random.choice((0, -value, value + random.randint(-(10**8), 10**8), 2**63 - 1))
    elif isinstance(value, str):
        value = mutate(value.encode(), random).decode(errors="replace")
    elif isinstance(entry, NodeEntry) and random.random() < 0.7:
        digits = [at for at, byte in enumerate(value) if byte in b"0123456789"]
        at = random.choice(digits)
        value = value[:at] + str(random.getrandbits(random.randint(1, 70))).encode() + value[at:]
    elif isinstance(entry, DataEntry) and random.random() < 0.7:
        value = _damaged_records(Data(value), random)
    else:
        value = mutate(value, random)
    return msgspec.structs.replace(entry, **{name: value})


def _damaged_records(data: Data, random: Random) -> bytes:
    body, reader = (
        pack_data_head(data.open_pattern, data.boot, data.position),
        varint.Reader(data.records),
    )
    while reader.more():
        body += records.seal(mutate(records.next_body(reader), random))
    return body + b"\0"


TARGETS = {"frames": frame_cases, "codec": codec_cases, "capture": capture_cases}

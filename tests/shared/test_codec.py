from byre_shared import codec, host_side
from byre_shared.decoding import decode

SAMPLES = [(0, 0, 1000), (4, -8, 996), (12, -4, 1004), (-16000, 16000, 0), (8, 0, 1000)]
CODED = bytes.fromhex("00ff07d08c68aff7d07fdf42ff07cffc7d2ff1f3ef00")


def encoded(samples):
    encoder = codec.Encoder(len(samples))
    for sample in samples:
        encoder.add(sample)
    return bytes(encoder.coded())


def flat(samples):
    return [value for sample in samples for value in sample]


def is_refused(coded, count):
    try:
        decode(coded, count)
    except ValueError:
        return True
    return False


def test_samples_are_these_bytes():
    assert encoded(SAMPLES) == CODED
    assert list(decode(CODED, len(SAMPLES))) == flat(SAMPLES)


def test_the_wildest_samples_fit_the_buffer_and_come_back():
    samples = [(-16000, 16000, 0), (16000, -16000, 4)] * 252
    assert list(decode(encoded(samples), len(samples))) == flat(samples)


def test_a_still_sensor_costs_three_bits_a_sample():
    assert len(encoded([(0, 0, 1000)] * 480)) < 480 * 3 // 8 + 24


def test_missing_or_extra_bytes_are_refused():
    assert all(is_refused(CODED[:length], len(SAMPLES)) for length in range(len(CODED)))
    assert is_refused(CODED + b"\0", len(SAMPLES))
    assert is_refused(CODED, 1 << 28)


def test_values_go_to_the_nearest_step_within_range():
    assert [host_side.on_step(mg) for mg in (-99999, -5, -1, 1, 3, 16004)] == [
        -16000, -4, 0, 0, 4, 16000,
    ]  # fmt: skip

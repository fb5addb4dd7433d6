import math
import sys

from byre_shared.bank import UNKNOWN, IntegerBank, pack_tables
from byre_shared.fixed_point import ONE, divide, minus_log, scale
from byre_shared.level_filter import FULL_SCALE_MG, LEVEL_BITS, LevelFilter

UNIT = 1 << 22
TURNED = (2516582, -3355443, 0), (3355443, 2516582, 0), (0, 0, UNIT)


def model(cost, sd_mg, steadiness):
    return [cost] + [n for x, y, z in TURNED for n in (x, y, z, ONE // sd_mg, steadiness)]


TABLES = pack_tables([model(0, 10, ONE - ONE // 100), model(56588, 100, ONE - ONE // 10)])


def noise(count, size):
    """Seeded, and the same on every interpreter."""
    state, values = 1, []
    for _ in range(count):
        state = state * 16807 % 2147483647
        values.append(state % (2 * size + 1) - size)
    return values


def test_products_quotients_and_logarithms_are_right_to_their_last_digits():
    numbers = [0, 1, ONE] + [abs(n) for n in noise(300, ONE)]
    for index, a in enumerate(numbers):
        b = numbers[-1 - index]
        assert abs(scale(-a, b) * ONE + a * b) <= ONE
        assert abs(divide(a, ONE + b) * (ONE + b) - a * ONE) <= 3 * (ONE + b)
        small = (a >> b % 20) + 1
        assert abs(minus_log(min(small, ONE)) / 65536 + math.log(small / ONE)) < 2e-4


def worst_error_mg(samples, ratio):
    steadiness = round(ONE / (1 + ratio))
    ours, level, variance, worst = LevelFilter(steadiness), samples[0], None, 0
    for sample in samples:
        if sample is None:
            ours.add(0, 0)
            variance += ratio
            continue
        ours.add(sample << LEVEL_BITS, 1)
        variance = 1 if variance is None else (variance + ratio) / (variance + ratio + 1)
        level += variance * (sample - level)
        worst = max(worst, abs(ours.level / (1 << LEVEL_BITS) - level))
    return worst


def test_the_scalar_filter_stays_within_half_a_milli_g_of_the_float_one():
    ordinary = [1000 + n for n in noise(1500, 300)]
    square = [FULL_SCALE_MG if tick // 250 % 2 else -FULL_SCALE_MG for tick in range(1500)]
    for samples, least_ratio in ((ordinary, 0), (square, 1e-4)):
        gappy = samples[:400] + [None] * 3000 + samples[400:450] + [None] + samples[450:]
        for ratio in (least_ratio, 0.01, 1, 100):
            assert worst_error_mg(gappy, ratio) < 0.5


def classify(bank, values):
    """On MicroPython any allocation in here raises MemoryError."""
    bank.reset()
    bank.skip()
    for at in range(0, len(values), 3):
        bank.add(values[at], values[at + 1], values[at + 2])
    return bank.best()


def test_the_bank_gives_these_numbers_with_the_heap_locked():
    bank = IntegerBank(TABLES)
    windows = noise(240, 15), noise(240, 200), noise(240, 32767)
    found = [0] * 9
    if locks := sys.implementation.name == "micropython":
        import micropython

        micropython.heap_lock()
    try:
        for index in range(3):
            found[3 * index] = classify(bank, windows[index])
            found[3 * index + 1] = bank.models[0].cost - bank.models[1].cost
            found[3 * index + 2] = bank.models[1].axes[0].level
    finally:
        if locks:
            micropython.heap_unlock()
    assert found[0] == 0 and found[3] == 1 and found[6] == UNKNOWN
    assert found == [0, -3934734, 16580, 1, 117144241, -25439, -1, 536870912, -6551191]


def test_damaged_and_newer_tables_are_refused():
    for tables in (b"", TABLES[:-1], TABLES[:66], TABLES + b"\0", b"\x02" + TABLES[1:]):
        try:
            IntegerBank(tables)
        except ValueError:
            continue
        raise AssertionError(tables)

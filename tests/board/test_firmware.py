"""The installed firmware on simulated hardware and time, talking to the real ingest."""

from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pytest

from byre.links.port import open_port
from byre.store import flaps, gaps, nodes
from byre_shared import frames
from byre_shared.health import SENSOR_ABSENT, WATCHDOG_RESET
from rig.lockstep import LockstepHost, stored_samples
from rig.waiting import wait_until

TRACE = (Path(__file__).parents[1] / "data/flap-traces/real-huebner.txt").read_text()
RUNS = tuple((int(digit), 10 * len(list(run))) for digit, run in groupby("".join(TRACE.split())))
TRACE_MS = 12_720
MINUTE_MS = 60_000
BEFORE_THE_WRAP = 2**30 - 5000


@pytest.fixture
def start(make_board, home):
    def run(role, *arguments, **spec):
        board = make_board(*arguments, real_time=False, **spec)
        return board, board.install(home, role)

    return run


def collect(board, db, node):
    """Let the open window close, hand everything to a host, and return the node's status."""
    board.run(2 * MINUTE_MS)
    with LockstepHost(board, db) as host:
        host.drain()
    return nodes.get_node(db, node)


def runs_stored(db, node):
    return [pattern.runs for pattern in flaps.read_patterns(db, node)]


@pytest.mark.parametrize(
    ("sensor", "address"),
    [
        ("lis3dh", 0x18),
        ("lis3dh", 0x19),
        ("lis2dw12", 0x18),
        ("lis2dw12", 0x19),
        ("adxl345", 0x53),
        ("adxl345", 0x1D),
    ],
)
def test_each_sensor_is_found_and_read_whatever_settings_it_had(start, db, sensor, address):
    board, node = start("tag", sensor=sensor, address=address)
    board.ask("machine.sensor.scramble()")
    board.run(2000)
    assert 2.5 <= board.ask("machine.sensor.bandwidth_hz()") <= 3.2
    moves = np.random.default_rng(1).integers(-7900, 7900, (40, 3))
    board.play_samples([*moves, (20_000, -20_000, 0)])
    collect(board, db, node)
    mg = stored_samples(db, node).mg
    overload = np.argmax(mg[:, 0] > 7950)
    assert np.abs(mg[overload] - (8000, -8000, 0)).max() <= 200
    assert np.abs(mg[overload + 1 : overload + 41] - moves).max() <= 4


def test_the_real_trace_arrives_exactly_across_the_tick_wrap(start, db):
    board, node = start("flap", "pico-w", start_ticks=BEFORE_THE_WRAP)
    board.play_reeds(TRACE)
    collect(board, db, node)
    assert runs_stored(db, node) == [RUNS]


def test_an_open_pattern_is_streamed_and_rest_is_heard_within_two_seconds(start, db):
    board, node = start("flap")
    with LockstepHost(board, db) as host:
        host.drain()
        board.play_reeds(TRACE)
        host.run(TRACE_MS + 2000)
        (pattern,) = flaps.read_patterns(db, node)
    assert not pattern.closed
    assert pattern.runs[:-1] == RUNS
    assert pattern.runs[-1][1] >= 1500


def test_flash_writes_wait_until_the_flap_rests(start, db):
    """micropython/micropython#3782. The first window closes while the flap is swinging."""
    board, node = start("both")
    board.ask("flash.erase_ms = 400")
    board.play_samples(np.random.default_rng(2).integers(-300, 300, (100, 3)))
    with LockstepHost(board, db) as host:
        host.drain()
        host.run(-host.now_ms % (2 * MINUTE_MS) - 5000, step_ms=1000)
        writes = board.ask("flash.writes")
        board.play_reeds(TRACE)
        host.run(TRACE_MS + 9000, step_ms=200)
        assert board.ask("flash.writes") == writes
        host.run(5000, step_ms=200)
        assert board.ask("flash.writes") > writes
    assert runs_stored(db, node) == [RUNS]


@pytest.mark.parametrize("chip", ["esp32c3", "pico-w"])
def test_a_host_that_has_gone_does_not_stall_the_reeds(start, db, chip):
    board, node = start("flap", chip)
    with LockstepHost(board, db) as host:
        host.drain()
    board.ask("usb.host_reading = False")
    board.run(3000)
    board.play_reeds(TRACE)
    board.run(30_000)
    assert board.ask("usb.stalls") == 0
    board.ask("usb.host_reading = True")
    collect(board, db, node)
    assert runs_stored(db, node) == [RUNS]


def test_a_host_that_goes_in_mid_pattern_costs_one_stall_and_that_is_reported(start, db):
    board, node = start("flap")
    with LockstepHost(board, db) as host:
        host.drain()
        board.play_reeds("12" * 100 + "1" * 500)
        host.run(2000)
        host.step()
    board.ask("usb.host_reading = False")
    board.run(10_000)
    assert board.ask("usb.stalls") == 1
    board.ask("usb.host_reading = True")
    assert collect(board, db, node).missed_reed_ms >= 190


def test_a_stall_is_a_gap_and_leaves_the_grid_alone(start, db):
    board, node = start("tag", start_ticks=BEFORE_THE_WRAP)
    board.run(10_000)
    board.ask("machine.hang_ms = 2100")
    collect(board, db, node)
    steps_ms = np.diff(stored_samples(db, node).time_ms)
    assert steps_ms[steps_ms != 250].tolist() == [2000]
    assert 1750 in [gap.end_ms - gap.start_ms for gap in gaps.read_gaps(db, node)]


@pytest.mark.parametrize("fault", ["machine.jammed_clocks = 8", "machine.sensor.brown_out()"])
def test_a_jammed_bus_or_a_sensor_that_lost_power_is_brought_back(start, db, fault):
    board, node = start("tag")
    board.run(10_000)
    board.ask(fault)
    status = collect(board, db, node)
    samples = stored_samples(db, node)
    assert (status.bus_recoveries, status.faults) == (1, 0)
    assert np.diff(samples.time_ms).max() == 1000
    assert (samples.mg == (0, 0, 1000)).all()


def test_an_absent_sensor_is_reported_and_used_once_it_is_there(start, db):
    board, node = start("tag", sensor=None)
    assert collect(board, db, node).faults == SENSOR_ABSENT
    board.ask("machine.sensor = sensors.make('adxl345')")
    board.run(2 * MINUTE_MS)
    assert collect(board, db, node).faults == 0
    assert len(stored_samples(db, node).mg) > 400


@pytest.mark.parametrize(
    ("chip", "battery_mv"), [("esp32", 3500), ("pico-w", 3500), ("esp32", None)]
)
def test_battery_voltage_is_reported_only_if_it_is_wired(start, db, chip, battery_mv):
    board, node = start("tag", chip, battery_mv=battery_mv)
    assert collect(board, db, node).battery_mv == pytest.approx(battery_mv, abs=5)


def test_a_chip_whose_adc_was_never_calibrated_runs_without_battery_readings(start, db):
    board, node = start("tag", adc_calibrated=False)
    status = collect(board, db, node)
    assert (status.battery_mv, status.faults) == (None, 0)


@pytest.mark.parametrize(("address", "setting"), [(0x18, 0x90), (0x19, 0x10)])
def test_a_lis3dh_keeps_its_pull_up_unless_the_address_pin_is_grounded(start, address, setting):
    board, _ = start("tag", address=address)
    assert board.ask("machine.sensor.registers[0x1E]") == setting


@pytest.mark.parametrize(
    ("chip", "pins", "low"), [("esp32c6", {}, [3]), ("esp32c6", {"in": 3}, []), ("esp32s3", {}, [])]
)
def test_the_antenna_switch_of_a_xiao_c6_is_powered(make_board, home, chip, pins, low):
    board = make_board(chip, real_time=False, wiring=pins)
    board.install(home, "flap", pins=pins)
    assert board.ask("list(machine.held_low)") == low


def test_no_message_ends_in_a_full_usb_packet_that_the_host_would_not_see(start, db):
    """micropython/micropython#19656. A growing pattern gives messages of many lengths."""
    board, node = start("flap")
    with LockstepHost(board, db) as host:
        host.drain()
        board.play_reeds(("1" * 25 + "0" * 25) * 40)
        for _ in range(200):
            host.step(100)
            assert board.ask("len(usb._held)") == 0
    assert len(runs_stored(db, node)[0]) > 70


def test_the_console_is_read_as_fast_as_a_uart_fills_it(start):
    """The first ESP32 has no flow control, and its buffer is smaller than a model."""
    board, _ = start("tag", "esp32")
    with open_port(board.port) as port:
        delivered = board.console.delivered
        delivered += port.write(frames.KEEPALIVE * 1152)
        wait_until(lambda: board.console.delivered >= delivered)
        board.run(100)
    assert board.ask("usb.lose_input()") == 0


def test_a_pico_whose_heap_has_leaked_away_saves_everything_and_restarts(start, db):
    board, node = start("tag", "pico-w")
    board.ask("gc.collect(); leaked = [bytes(992) for _ in range(gc.mem_free() // 1024 - 38)]")
    boots = board.console.boots
    board.send("clock.run(10 * 60_000)")
    board.wait_for_boot(boots)
    assert collect(board, db, node).faults == WATCHDOG_RESET
    assert [gap.reason for gap in gaps.read_gaps(db, node)][-1] == "restart"
    assert len(stored_samples(db, node).mg) > 3 * 470


@pytest.mark.parametrize("chip", ["esp32c3", "pico-2-w"])
@pytest.mark.parametrize("fault", ["machine.hang_ms = 60_000", "machine.sensor.registers = None"])
def test_a_hang_or_a_crash_ends_in_a_restart_that_the_host_hears_of(start, db, chip, fault):
    board, node = start("tag", chip)
    assert collect(board, db, node).faults == 0
    boots = board.console.boots
    board.ask(fault)
    board.send("clock.run(60_000)")
    board.wait_for_boot(boots)
    assert collect(board, db, node).faults == WATCHDOG_RESET


@pytest.mark.parametrize("chip", ["esp32c3", "pico-w", "pico-2-w"])
def test_the_watchdog_leaves_mpremote_in_peace(start, chip):
    board, _ = start("flap", chip)
    assert board.ask("machine.WDT.timeout_ms") == 8000
    assert "byre_loader" in board.mpremote("ls")
    assert board.console.watchdog_left_s() > 3000


def test_the_rig_would_show_a_watchdog_left_running(make_board, tmp_path):
    board = make_board()
    (tmp_path / "main.py").write_text("import machine; machine.WDT(timeout=100)")
    board.mpremote("cp", tmp_path / "main.py", ":main.py", "+", "reset")
    wait_until(lambda: board.console.boots > 2)


def test_flashing_again_saves_the_samples_that_were_still_in_ram(start, db, home):
    board, node = start("tag")
    board.run(MINUTE_MS)
    taken = board.ask("machine.sensor.readings")
    board.spec["sensor"] = None
    board.install(home)
    collect(board, db, node)
    assert len(stored_samples(db, node).mg) == taken > 200


def test_no_byte_of_a_frame_acts_as_ctrl_c_but_ctrl_c_does(start, db):
    """micropython/micropython#6846."""
    board, node = start("flap")
    with LockstepHost(board, db) as host:
        for first in range(0, 256, 128):
            host.noise(frames.encode(frames.REPLY, 3, bytes(range(first, first + 128)), 3))
            host.run(200)
        host.drain()
    assert nodes.get_node(db, node).heard_ms
    assert board.mpremote("exec", "print(6 * 7)") == "42\n"


def test_noise_on_the_console_is_not_taken_for_a_host(start):
    board, _ = start("tag", plugins=["empty_air"])
    with open_port(board.port) as port:
        delivered = board.console.delivered
        delivered += port.write(b"AT+GCAP\r\0\xff")
        wait_until(lambda: board.console.delivered >= delivered)
        board.run(1000)
    assert board.ask("clock.radio_on, usb.written") == [True, 0]


def test_a_reset_when_the_port_closes_loses_no_pattern(start, db):
    """micropython/micropython#9659: a pattern is in flash as soon as it has closed."""
    board, node = start("flap")
    board.play_reeds(TRACE)
    board.run(TRACE_MS + 10_100)
    board.cut_power()
    collect(board, db, node)
    assert runs_stored(db, node) == [RUNS]


@pytest.mark.parametrize("chip", ["esp32c3", "pico-w"])
def test_a_tag_sleeps_with_its_radio_off_and_calls_ever_less_often(start, chip):
    """micropython/micropython#6396, #5459 and, on the Pico, the short sleeps of #16519."""
    board, _ = start("tag", chip, plugins=["empty_air"])
    board.run(40 * MINUTE_MS)
    assert not board.ask("empty_air.slept_with_radio_on")
    assert board.ask("clock.spent_us['light_sleep'] / clock.now_us") > 0.9
    waits_ms = np.diff(board.ask("empty_air.starts_ms"))
    assert all(later > earlier for earlier, later in pairwise(waits_ms[:6]))
    assert waits_ms[-1] > 10 * MINUTE_MS
    assert board.ask("machine.sensor.readings") >= 40 * 240 - 5


@pytest.mark.parametrize(("role", "choices"), [("flap", {}), ("tag", {"always_awake": True})])
def test_a_flap_or_a_tag_on_a_cable_never_sleeps(make_board, home, role, choices):
    board = make_board(real_time=False, plugins=["empty_air"])
    board.install(home, role, **choices)
    board.run(3 * MINUTE_MS)
    assert board.ask("clock.light_sleeps") == 0


def test_a_host_on_usb_takes_over_from_the_radio_and_keeps_a_tag_awake(start, db):
    board, _ = start("tag", plugins=["empty_air"])
    assert board.ask("clock.radio_on")
    with LockstepHost(board, db) as host:
        host.run(3 * MINUTE_MS, step_ms=1000)
        assert board.ask("clock.radio_on, clock.light_sleeps") == [False, 0]
    board.run(3 * MINUTE_MS)
    assert board.ask("clock.light_sleeps") > 0


def test_a_clock_that_drifts_in_sleep_still_gives_true_times(start, db):
    """espressif/esp-idf#6030: 12 s an hour. The animal turns over at a known moment."""
    board, node = start("tag", plugins=["empty_air"], sleep_drift_ppm=3333)
    with LockstepHost(board, db) as host:
        host.drain()
    board.play_samples([(0, 0, 1000), (0, 0, -1000)], interval_ms=20 * MINUTE_MS)
    board.run(40 * MINUTE_MS - 5000)
    with LockstepHost(board, db) as later:
        later.drain(limit_ms=20 * MINUTE_MS)
    samples = stored_samples(db, node)
    turned_ms = samples.time_ms[np.argmax(samples.mg[:, 2] < 0)]
    assert abs(turned_ms - host.now_ms - 20 * MINUTE_MS) <= 1000

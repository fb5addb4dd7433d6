"""How a node is doing. It sends numbers; the host finds the words."""

from byre_shared import varint

# Bits of `faults`.
SENSOR_ABSENT = 1
WATCHDOG_RESET = 2
FLASH_FAILED = 4
MODEL_REFUSED = 8
PANIC_RESET = 16
BROWNOUT_RESET = 32
RADIO_RESET = 64  # it restarted itself, because its radio would not start
UPDATE_REFUSED = 128


class Health:
    """Counters run from the node's start."""

    def __init__(self) -> None:
        self.battery_mv = 0  # 0: not measured
        self.faults = 0
        self.backlog_bytes = 0
        self.lost_bytes = 0  # of records that found no room, here or on the host, or were torn
        self.missed_reed_ms = 0
        self.bus_recoveries = 0
        self.shaken_at_ms = 0  # uptime; 0: never

    def pack(self) -> bytes:
        return varint.pack(
            self.battery_mv,
            self.faults,
            self.backlog_bytes,
            self.lost_bytes,
            self.missed_reed_ms,
            self.bus_recoveries,
            self.shaken_at_ms,
        )

"""The boards that byre knows, their pins, and how MicroPython gets onto them."""

from dataclasses import dataclass

from byre.errors import ByreError

# What the tests run. In 1.27 and 1.28 an ESP32-C6 hangs in light sleep (MicroPython issue 19396).
OLDEST_MICROPYTHON = (1, 29)

WIRES = ("sda", "scl", "out", "in", "battery")

INSTALL_STEPS = """\
`byre flash` can install MicroPython on a board that is in its boot loader:
  Pico W, Pico 2 W: hold BOOTSEL while plugging in.
  ESP32 family:     most get there alone; if not, hold BOOT while plugging in."""


class NoMicroPython(ByreError):
    """None answers, or it is too old."""


@dataclass(frozen=True)
class Board:
    title: str
    chip: str  # as MicroPython names it, without dashes
    gpio: tuple[int, ...]  # one for each of WIRES

    def pins(self, overrides: dict[str, int]) -> dict[str, int]:
        pins = dict(zip(WIRES, self.gpio, strict=True)) | overrides
        for wire, pin in overrides.items():
            for other in WIRES:
                if other != wire and pins[other] == pin:
                    raise ByreError(
                        f"GPIO {pin} cannot be both {wire} and {other} on the {self.title}; "
                        f"move one of them, as in --pin {other}=NUMBER"
                    )
        return pins


PICO_GPIO = (4, 5, 14, 15, 26)

# On the C3, C6 and S3 these are a Seeed XIAO's D4, D5, D2, D3 and D1.
BOARDS = (
    Board("ESP32", "ESP32", (21, 22, 25, 26, 32)),
    Board("ESP32-C3", "ESP32C3", (6, 7, 4, 5, 3)),
    Board("ESP32-C6", "ESP32C6", (22, 23, 2, 21, 1)),
    Board("ESP32-S3", "ESP32S3", (5, 6, 3, 4, 2)),
    Board("Pico W", "RP2040", PICO_GPIO),
    Board("Pico 2 W", "RP2350", PICO_GPIO),
)


def board_for(description: str) -> Board:
    """A board describes itself as, for instance, `Raspberry Pi Pico W with RP2040`.

    One that we do not know starts with a Pico's pins, which `--pin` can move.
    """
    chip = description.rpartition(" with ")[2].replace("-", "").upper()
    known = (board for board in BOARDS if board.chip == chip)
    return next(known, Board(f"untried board ({description})", chip, PICO_GPIO))

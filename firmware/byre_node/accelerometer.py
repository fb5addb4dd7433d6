"""LIS3DH, LIS2DW12 and ADXL345 over I2C, told apart by their id register.

None can run at 4 Hz, so each runs faster, at 8 g, and the caller reads the latest value. Their
low-pass filters are all set to about 3 Hz, so that one movement gives one summary on any of them.
"""

from micropython import const

from byre_shared.viper import Word, ptr8, viper, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from byre_node.board import Bus

# The LIS3DH is the slowest to start: seven periods at 12 bits.
SETTLE_MS = const(300)
# The step of the coarsest of the three. Anything finer is noise, and costs bytes to store.
_STEP_MG = const(4)


class Chip:
    """`settings` are pairs of register and value, and the last one starts the chip.

    A chip keeps its settings when the board resets, so all that affect its output are listed.
    Output is left-justified; `scale` is the 4 mg steps that 32768 of it stands for.
    """

    def __init__(
        self,
        name: str,
        addresses: tuple[int, int],
        identity: tuple[int, int],
        data_register: int,
        scale: int,
        settings: bytes,
    ) -> None:
        self.name = name
        self.addresses = addresses
        self.id_register, self.id = identity
        self.data_register = data_register
        self.scale = scale
        self.settings = settings
        self.start_register, self.start_value = settings[-2:]


CHIPS = (
    Chip(
        "LIS3DH",
        addresses=(0x18, 0x19),
        identity=(0x0F, 0x33),
        data_register=0x28 | 0x80,  # the top bit makes the address step on
        scale=2048,
        settings=(
            b"\x21\x00"  # no high-pass filter
            b"\x22\x00"  # no interrupts
            b"\x23\xa8"  # block update, 8 g, 12 bits: a bandwidth of 25 / 9 Hz
            b"\x24\x00"  # no FIFO
            b"\x2e\x00"
            b"\x3e\x00"  # no dozing at rest
            b"\x20\x37"  # 25 Hz, all axes
        ),
    ),
    Chip(
        "LIS2DW12",
        addresses=(0x18, 0x19),
        identity=(0x0F, 0x44),
        data_register=0x28,
        scale=1999,
        settings=(
            b"\x21\x0c"  # block update, the address steps on
            b"\x22\x00"  # no self-test
            b"\x25\xa4"  # a bandwidth of 25 / 10 Hz, 8 g, low noise, no high-pass filter
            b"\x2e\x00"  # no FIFO
            b"\x3f\x00"  # no user offset
            b"\x20\x33"  # 25 Hz, the quietest low-power mode, 14 bits
        ),
    ),
    Chip(
        "ADXL345",
        addresses=(0x53, 0x1D),
        identity=(0x00, 0xE5),
        data_register=0x32,
        scale=2000,
        settings=(
            b"\x2d\x00"  # stand by while being set up
            b"\x1e\x00"  # no offsets
            b"\x1f\x00"
            b"\x20\x00"
            b"\x2c\x06"  # 6.25 Hz, and half that in bandwidth
            b"\x31\x0e"  # full resolution, left-justified, 8 g
            b"\x38\x00"  # no FIFO
            b"\x2d\x08"  # measure
        ),
    ),
)


class Accelerometer:
    """`read` leaves its sample in `mg`, as x, y and z, and allocates nothing."""

    def __init__(self, bus: "Bus") -> None:
        self.chip: Chip | None = None
        self.mg = [0, 0, 0]
        self._bus = bus
        self._address = 0
        self._byte = bytearray(1)
        self._data = bytearray(6)

    def find(self) -> bool:
        """Look for a chip and start it. Its readings are good from SETTLE_MS on."""
        self._bus.recover()
        for chip in CHIPS:
            for address in chip.addresses:
                if self._start(chip, address):
                    self.chip, self._address = chip, address
                    return True
        self.chip = None
        return False

    def read(self) -> bool:
        """False if the chip does not answer or has lost its settings; then `find` it again."""
        chip = self.chip
        if chip is None:
            return False
        try:
            self._bus.i2c.readfrom_mem_into(self._address, chip.data_register, self._data)
            # After a dip in its supply a chip still answers, with zeros or a frozen value.
            if self._convert(chip.scale):
                return True
            return self._register(self._address, chip.start_register) == chip.start_value
        except OSError:
            return False

    def _start(self, chip: Chip, address: int) -> bool:
        try:
            if self._register(address, chip.id_register) != chip.id:
                return False
            if (chip.name, address) == ("LIS3DH", 0x18):
                # The address pin is grounded, so its pull-up would only drain the battery.
                self._bus.i2c.writeto_mem(address, 0x1E, b"\x90")
            for at in range(0, len(chip.settings), 2):
                self._bus.i2c.writeto_mem(
                    address, chip.settings[at], chip.settings[at + 1 : at + 2]
                )
        except OSError:
            return False
        return True

    def _register(self, address: int, register: int) -> int:
        self._bus.i2c.readfrom_mem_into(address, register, self._byte)
        return self._byte[0]

    @viper
    def _convert(self, scale: Word) -> Word:
        """Fill `mg`. Returns 0 if the sample is all zeros, or the same as the last."""
        data = ptr8(self._data)
        mg = self.mg
        changed = any_bits = 0
        for axis in range(3):
            output = ((data[2 * axis] | data[2 * axis + 1] << 8) ^ 0x8000) - 0x8000
            value = ((output * scale + 16384) >> 15) * _STEP_MG
            changed |= value ^ word(mg[axis])
            any_bits |= value
            mg[axis] = value
        return changed if any_bits else 0

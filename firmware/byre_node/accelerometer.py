"""LIS3DH, LIS2DW12 and ADXL345 over I2C, told apart by their id register.

None can run at 4 Hz, so each runs at 25 Hz and 8 g, and the caller reads the latest value.
"""

from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from byre_node.board import Bus

# The LIS3DH is the slowest to start: seven periods at 12 bits.
SETTLE_MS = const(300)
# The step of the coarsest of the three. Anything finer is noise, and costs bytes to store.
_STEP_MG = const(4)


class Chip:
    """`settings` are (register, value), and the last one starts the chip.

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
        settings: "tuple[tuple[int, int], ...]",
    ) -> None:
        self.name = name
        self.addresses = addresses
        self.id_register, self.id = identity
        self.data_register = data_register
        self.scale = scale
        self.settings = settings
        self.start_register, self.start_value = settings[-1]


CHIPS = (
    Chip(
        "LIS3DH",
        addresses=(0x18, 0x19),
        identity=(0x0F, 0x33),
        data_register=0x28 | 0x80,  # the top bit makes the address step on
        scale=2048,
        settings=(
            (0x21, 0x00),  # no high-pass filter
            (0x22, 0x00),  # no interrupts
            (0x23, 0xA8),  # block update, 8 g, 12 bits
            (0x24, 0x00),  # no FIFO
            (0x2E, 0x00),
            (0x3E, 0x00),  # no dozing at rest
            (0x20, 0x37),  # 25 Hz, all axes
        ),
    ),
    Chip(
        "LIS2DW12",
        addresses=(0x18, 0x19),
        identity=(0x0F, 0x44),
        data_register=0x28,
        scale=1999,
        settings=(
            (0x21, 0x0C),  # block update, the address steps on
            (0x22, 0x00),  # no self-test
            (0x25, 0x24),  # 8 g, low noise, no high-pass filter
            (0x2E, 0x00),  # no FIFO
            (0x3F, 0x00),  # no user offset
            (0x20, 0x33),  # 25 Hz, the quietest low-power mode, 14 bits
        ),
    ),
    Chip(
        "ADXL345",
        addresses=(0x53, 0x1D),
        identity=(0x00, 0xE5),
        data_register=0x32,
        scale=2000,
        settings=(
            (0x2D, 0x00),  # stand by while being set up
            (0x1E, 0x00),  # no offsets
            (0x1F, 0x00),
            (0x20, 0x00),
            (0x2C, 0x08),  # 25 Hz
            (0x31, 0x0E),  # full resolution, left-justified, 8 g
            (0x38, 0x00),  # no FIFO
            (0x2D, 0x08),  # measure
        ),
    ),
)


class Accelerometer:
    """`read` leaves its sample in `x_mg`, `y_mg` and `z_mg`, and allocates nothing."""

    def __init__(self, bus: "Bus") -> None:
        self.chip: Chip | None = None
        self.x_mg = self.y_mg = self.z_mg = 0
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
            # After a dip in its supply a chip still answers, with a frozen value.
            running = self._register(self._address, chip.start_register) == chip.start_value
        except OSError:
            return False
        self.x_mg = self._axis_mg(0, chip.scale)
        self.y_mg = self._axis_mg(2, chip.scale)
        self.z_mg = self._axis_mg(4, chip.scale)
        return running

    def _start(self, chip: Chip, address: int) -> bool:
        try:
            if self._register(address, chip.id_register) != chip.id:
                return False
            if (chip.name, address) == ("LIS3DH", 0x18):
                # The address pin is grounded, so its pull-up would only drain the battery.
                self._bus.i2c.writeto_mem(address, 0x1E, b"\x90")
            for register, value in chip.settings:
                self._byte[0] = value
                self._bus.i2c.writeto_mem(address, register, self._byte)
        except OSError:
            return False
        return True

    def _register(self, address: int, register: int) -> int:
        self._bus.i2c.readfrom_mem_into(address, register, self._byte)
        return self._byte[0]

    def _axis_mg(self, offset: int, scale: int) -> int:
        output = ((self._data[offset] | self._data[offset + 1] << 8) ^ 0x8000) - 0x8000
        return ((output * scale + 16384) >> 15) * _STEP_MG

"""Three accelerometers at register level. A wrong setting gives what the real chip would give."""

import struct

import world


def _counts(mg, mg_per_count, bits):
    limit = 1 << (bits - 1)
    return max(-limit, min(limit - 1, round(mg / mg_per_count)))


class Sensor:
    def __init__(self, address):
        self.address = address
        self.readings = 0
        self.checksum = 0  # of all acceleration that has been read out, in order
        self.brown_out()

    def brown_out(self):
        self.registers = bytearray(128)
        for register, value in self.DEFAULTS:
            self.registers[register] = value

    def scramble(self):
        """Settings outlive a reset of the board, so another program's may still be there."""
        for register in self.SETTINGS:
            self.registers[register] = 0xFF

    def write(self, register, data):
        if register & 0x7F not in self.SETTINGS or len(data) != 1:
            raise ValueError(f"register {register:#x} is not a setting")
        self.registers[register & 0x7F] = data[0]

    def read_into(self, register, buffer):
        step = self.increments(register)
        register &= 0x7F
        if register == self.DATA and self.measuring():
            mg = world.animal.mg()
            struct.pack_into("<hhh", self.registers, register, *map(self.encode, mg))
            self.readings += 1
            for value in mg:
                self.checksum = (self.checksum * 31 + value) % 1_000_000_007
        for index in range(len(buffer)):
            buffer[index] = self.registers[register + index * step]


class Lis3dh(Sensor):
    DATA = 0x28
    DEFAULTS = ((0x0F, 0x33), (0x1E, 0x10), (0x20, 0x07))
    SETTINGS = (0x1E, 0x20, 0x21, 0x22, 0x23, 0x24, 0x25, 0x2E, 0x3E)

    def increments(self, register):
        return register >> 7

    def bandwidth_hz(self):
        rate_hz = (0, 1, 10, 25, 50, 100, 200, 400)[self.registers[0x20] >> 4]
        return rate_hz / (9 if self.registers[0x23] & 8 else 2)

    def measuring(self):
        rate, axes = self.registers[0x20] >> 4, self.registers[0x20] & 7
        high_pass, fifo = self.registers[0x21] & 0x08, self.registers[0x24] & 0x40
        return rate and axes == 7 and not high_pass and not fifo

    def encode(self, mg):
        low_power = self.registers[0x20] & 8 or self.registers[0x3E]  # the latter when at rest
        high_resolution = self.registers[0x23] & 8
        bits = 8 if low_power else 12 if high_resolution else 10
        mg_per_count = (1, 2, 4, 12)[self.registers[0x23] >> 4 & 3] << (12 - bits)
        return _counts(mg, mg_per_count, bits) << (16 - bits)


class Lis2dw12(Sensor):
    DATA = 0x28
    DEFAULTS = ((0x0F, 0x44), (0x21, 0x04))
    SETTINGS = (0x20, 0x21, 0x22, 0x23, 0x24, 0x25, 0x2E, 0x3F)

    def increments(self, register):
        return self.registers[0x21] >> 2 & 1

    def bandwidth_hz(self):
        rate_hz = (0, 1.6, 12.5, 25, 50, 100, 200)[self.registers[0x20] >> 4]
        return rate_hz / (2, 4, 10, 20)[self.registers[0x25] >> 6]

    def measuring(self):
        rate, mode = self.registers[0x20] >> 4, self.registers[0x20] >> 2 & 3
        high_pass, offset = self.registers[0x25] & 0x08, self.registers[0x3F] & 0x10
        return rate and mode < 2 and not (high_pass or offset or self.registers[0x2E] >> 5)

    def encode(self, mg):
        bits = 14 if self.registers[0x20] & 0x0F else 12
        mg_per_count = 0.244 * (1 << (self.registers[0x25] >> 4 & 3) << (14 - bits))
        return _counts(mg, mg_per_count, bits) << (16 - bits)


class Adxl345(Sensor):
    DATA = 0x32
    DEFAULTS = ((0x00, 0xE5), (0x2C, 0x0A))
    SETTINGS = (0x1E, 0x1F, 0x20, 0x2C, 0x2D, 0x2E, 0x31, 0x38)

    def increments(self, register):
        return 1

    def bandwidth_hz(self):
        return 1600 / (1 << 15 - (self.registers[0x2C] & 15))

    def measuring(self):
        measure_and_sleep, fifo = self.registers[0x2D] & 0x0C, self.registers[0x38] >> 6
        return measure_and_sleep == 0x08 and not fifo and not any(self.registers[0x1E:0x21])

    def encode(self, mg):
        layout = self.registers[0x31]
        span, full_resolution, left_justified = layout & 3, layout & 8, layout & 4
        bits = 10 + span if full_resolution else 10
        counts = _counts(mg, 1000 / 256 * (1 if full_resolution else 1 << span), bits)
        return counts << (16 - bits) if left_justified else counts


def make(name, address=None):
    kind, usual = {
        "lis3dh": (Lis3dh, 0x19),
        "lis2dw12": (Lis2dw12, 0x19),
        "adxl345": (Adxl345, 0x53),
    }[name]
    return kind(address or usual)

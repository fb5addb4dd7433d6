"""Whole numbers in as few bytes as they need: seven bits a byte, lowest first."""

MAX_BYTES = 7


def put(buffer: bytearray, at: int, value: int) -> int:
    """Write a value that is not negative; return where it ends. Allocates nothing."""
    while value > 0x7F:
        buffer[at] = value & 0x7F | 0x80
        value >>= 7
        at += 1
    buffer[at] = value
    return at + 1


def pack(*values: int) -> bytes:
    buffer = bytearray(MAX_BYTES * len(values))
    end = 0
    for value in values:
        end = put(buffer, end, value)
    return bytes(buffer[:end])


def fold(value: int) -> int:
    """0, -1, 1, -2 ... become 0, 1, 2, 3 ..."""
    return -2 * value - 1 if value < 0 else 2 * value


class Reader:
    """Reads fields in turn. Raises ValueError where the bytes run out."""

    def __init__(self, data: "bytes | memoryview") -> None:
        self._data = data
        self.at = 0

    def more(self) -> bool:
        return self.at < len(self._data)

    def number(self) -> int:
        value = 0
        for shift in range(0, 7 * MAX_BYTES, 7):
            if self.at >= len(self._data):
                break
            byte = self._data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("a number is cut off or too long")

    def take(self, length: int) -> bytes:
        """From a memoryview, this is a view too."""
        if self.at + length > len(self._data):
            raise ValueError("a field is cut off")
        self.at += length
        return self._data[self.at - length : self.at]  # type: ignore[return-value]

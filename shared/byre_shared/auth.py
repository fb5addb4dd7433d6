"""Message authentication: HMAC-SHA-256, which MicroPython does not bring."""

from hashlib import sha256

KEY_BYTES = 32
NONCE_BYTES = 8
# A forger gets one guess a message over a slow radio, so 64 bits are plenty.
TAG_BYTES = 8

# Signed along with a message, so that it cannot be reflected or put to another use.
FOR_HELLO = 1
FOR_DATA = 2
FOR_REPLY = 3
FOR_MODEL = 4

_BLOCK_BYTES = 64


class Signer:
    def __init__(self, key: bytes) -> None:
        block = key + bytes(_BLOCK_BYTES - len(key))
        self._inner = bytes([byte ^ 0x36 for byte in block])
        self._outer = bytes([byte ^ 0x5C for byte in block])

    def hmac(self, prefix: bytes, body: "bytes | memoryview") -> bytes:
        inner = sha256(self._inner + prefix)
        inner.update(body)
        return bytes(sha256(self._outer + inner.digest()).digest())

    def session(self, nonce: bytes, hello: bytes) -> "Signer":
        """The signer of one session. The host's nonce and the node's hello are each used once,
        so neither side need remember anything to refuse a replay."""
        return Signer(self.hmac(nonce, hello))

    def tag(self, purpose: int, number: int, body: "bytes | memoryview") -> bytes:
        return self.hmac(bytes((purpose,)) + number.to_bytes(4, "little"), body)[:TAG_BYTES]

    def sign(self, purpose: int, number: int, body: bytes) -> bytes:
        return body + self.tag(purpose, number, body)

    def verify(self, purpose: int, number: int, message: bytes) -> "bytes | None":
        """The body of a signed message, or None if it is not genuine."""
        if len(message) < TAG_BYTES:
            return None
        body = message[:-TAG_BYTES]
        expected = self.tag(purpose, number, body)
        # Every byte is compared, so the time taken tells a forger nothing.
        difference = 0
        for i in range(TAG_BYTES):
            difference |= expected[i] ^ message[len(body) + i]
        return None if difference else body

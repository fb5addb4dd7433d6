"""Secrecy and authentication: AES-128-CBC, then HMAC-SHA-256, with keys from HKDF (RFC 5869).

Each message has keys of its own, which depend on its session, its purpose and its number.
"""

from hashlib import sha256

from byre_shared.viper import const

try:
    from cryptolib import aes  # type: ignore[import-not-found, unused-ignore]
except ImportError:
    from byre_shared.host_aes import aes  # type: ignore[assignment, unused-ignore]

KEY_BYTES = 32
NONCE_BYTES = 8
# A forger gets one guess a message over a slow radio, so 64 bits are plenty.
TAG_BYTES = 8
_BLOCK_BYTES = const(16)
# The most that sealing adds to a message.
SEAL_BYTES = _BLOCK_BYTES + TAG_BYTES

FOR_HELLO = 1
FOR_DATA = 2
FOR_REPLY = 3
FOR_MODEL = 4
FOR_FETCH = 5
FOR_PIECE = 6

_CBC = const(2)


def hmac(key: bytes, message: "bytes | memoryview") -> bytes:
    """For keys of up to 64 bytes. MicroPython does not bring it."""
    inner = sha256(_masked(key, b"\x36"))
    inner.update(message)
    return _outer(key, inner.digest())


def _outer(key: bytes, inner: bytes) -> bytes:
    return bytes(sha256(_masked(key, b"\x5c") + inner).digest())


def _masked(key: bytes, mask: bytes) -> bytes:
    # As one long number, which is far quicker than a loop over the bytes.
    whole = int.from_bytes(key, "little") ^ int.from_bytes(mask * 64, "little")
    return whole.to_bytes(64, "little")


def derive(key: bytes, purpose: bytes, value: bytes) -> bytes:
    """The HMAC of `value` under a key that serves this purpose alone."""
    return hmac(hmac(hmac(b"byre", key), purpose + b"\1"), value)


def sign_image(key: bytes, digest: bytes) -> bytes:
    """The signature of the firmware image that has this SHA-256."""
    return derive(key, b"image", digest)[:16]


class Sealer:
    """Seals a message piece by piece, so that a node need never hold all of it."""

    def __init__(self, secrecy: bytes, signing: bytes) -> None:
        self._cipher = aes(secrecy[:16], _CBC, secrecy[16:])
        self._signing = signing
        self._inner = sha256(_masked(signing, b"\x36"))

    def add(self, body: bytes) -> bytes:
        """The length must be a multiple of 16."""
        blocks = bytes(self._cipher.encrypt(body))
        self._inner.update(blocks)
        return blocks

    def finish(self, body: bytes) -> bytes:
        padding = _BLOCK_BYTES - len(body) % _BLOCK_BYTES
        blocks = self.add(body + bytes((padding,)) * padding)
        return blocks + _outer(self._signing, self._inner.digest())[:TAG_BYTES]


class Session:
    """`salt` is the host's nonce, the node's id and the node's nonce. Each side's nonce is used
    once, so neither need remember anything to refuse a replay."""

    def __init__(self, key: bytes, salt: bytes) -> None:
        self._secret = hmac(salt, key)

    def seal(self, purpose: int, number: int, body: bytes) -> bytes:
        return self.sealer(purpose, number).finish(body)

    def sealer(self, purpose: int, number: int) -> Sealer:
        return Sealer(*self._keys(purpose, number))

    def open(self, purpose: int, number: int, sealed: bytes) -> "bytes | None":
        """The body of a sealed message, or None if it is not genuine."""
        end = len(sealed) - TAG_BYTES
        if end <= 0 or end % _BLOCK_BYTES:
            return None
        blocks = memoryview(sealed)[:end]
        secrecy, signing = self._keys(purpose, number)
        expected = hmac(signing, blocks)
        # Every byte is compared, so the time taken tells a forger nothing.
        difference = 0
        for i in range(TAG_BYTES):
            difference |= expected[i] ^ sealed[end + i]
        if difference:
            return None
        padded = bytes(aes(secrecy[:16], _CBC, secrecy[16:]).decrypt(blocks))
        return padded[: -padded[-1]]

    def _keys(self, purpose: int, number: int) -> "tuple[bytes, bytes]":
        """The cipher's key with its initial vector, and the signing key."""
        info = bytes((purpose,)) + number.to_bytes(4, "little")
        secrecy = hmac(self._secret, info + b"\1")
        return secrecy, hmac(self._secret, secrecy + info + b"\2")

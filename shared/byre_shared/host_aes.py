"""What `auth` uses of MicroPython's `cryptolib.aes`, for CPython."""


class aes:
    def __init__(self, key: bytes, mode: int, initial_vector: bytes) -> None:
        """The mode is always CBC."""
        # Imported here, since most commands that load `auth` never meet a node.
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        self._cipher = Cipher(algorithms.AES(key), modes.CBC(initial_vector))

    def encrypt(self, blocks: memoryview, into: memoryview) -> None:
        into[:] = self._cipher.encryptor().update(blocks)

    def decrypt(self, blocks: memoryview) -> bytes:
        return self._cipher.decryptor().update(blocks)

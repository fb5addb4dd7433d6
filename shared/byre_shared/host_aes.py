"""What `auth` uses of MicroPython's `cryptolib.aes`, for CPython."""


class aes:
    def __init__(self, key: bytes, mode: int, initial_vector: bytes) -> None:
        """The mode is always CBC."""
        # Imported here, since most commands that load `auth` never meet a node.
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        self._cipher = Cipher(algorithms.AES(key), modes.CBC(initial_vector))
        self.encrypt = self._cipher.encryptor().update

    def decrypt(self, blocks: memoryview) -> bytes:
        return self._cipher.decryptor().update(blocks)

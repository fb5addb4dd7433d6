"""Writes a new image beside the running one. Imported only when the host offers one."""

from hashlib import sha256

from byre_node.folder import Folder
from byre_node.spool import KEEP_FREE_BYTES
from byre_shared import auth, varint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from byre_node.loader import Loader

_PART = ".part"


class Download:
    """`offer` is the image's length and signature. The file is named after the latter, so a
    download goes on where it stopped. Any method may raise OSError, or ValueError to refuse."""

    def __init__(self, loader: "Loader", key: bytes, offer: bytes) -> None:
        reader = varint.Reader(offer)
        self._length = reader.number()
        self.signature = offer[reader.at :]
        self._loader = loader
        self._key = key
        self._folder = folder = Folder(loader.folder)
        self._name = self.signature.hex() + _PART
        self.offset = 0
        for name in folder.names():
            if name == self._name:
                self.offset = folder.size(name)
            elif name.endswith(_PART):
                folder.remove(name)
        if self._length - self.offset + KEEP_FREE_BYTES // 2 > folder.free_bytes():
            raise ValueError("no room")

    def add(self, piece: bytes) -> None:
        self._folder.append(self._name, [piece])
        self.offset += len(piece)

    def install(self) -> bool:
        """If all of it is here, check it as it lies in flash and hand it to the loader."""
        if self.offset < self._length:
            return False
        if not self._is_sound():
            self._folder.remove(self._name)
            raise ValueError("not the image that was signed, or not for this board")
        self._folder.rename(self._name, "new")
        return True

    def _is_sound(self) -> bool:
        buffer, digest = memoryview(bytearray(1024)), sha256()
        for offset in range(0, self.offset, len(buffer)):
            digest.update(buffer[: self._folder.read_into(self._name, offset, buffer)])
        self._folder.read_into(self._name, 0, buffer)
        fits = bytes(buffer).startswith(f"byre {self._loader.mpy} ".encode())
        return fits and auth.sign_image(self._key, digest.digest()) == self.signature

"""Boards without MicroPython, and a server of its releases. None has been compared with the real.

The ESP32's boot loader follows Espressif's serial protocol far enough for esptool.
"""

import hashlib
import os
import select
import struct
import threading
import tty
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from byre.flash import images

SYNC, WRITE_REG, READ_REG, MEM_END = 0x08, 0x09, 0x0A, 0x06
DEFLATE_BEGIN, DEFLATE_DATA, MD5, SECURITY_INFO, ERASE = 0x10, 0x11, 0x13, 0x14, 0xD0
# By chip: its id, and where its image goes. The first ESP32 is known by a magic number instead.
ESP_CHIPS = {"ESP32": (0, 0x1000), "ESP32-C3": (5, 0), "ESP32-C6": (13, 0), "ESP32-S3": (9, 0)}
MAGIC_REGISTER, ESP32_MAGIC = 0x40001000, 0x00F01D83
FLASH_ID = 0x1640EF  # 4 MB
FLASH_ID_REGISTERS = (0x3FF42080, 0x60002058, 0x60003058)
ESP32_CLOCK_DIVIDER = 0x3FF40014


def esp_image(chip):
    chip_id, offset = ESP_CHIPS[chip]
    head = struct.pack(
        "<BBBBIB3xHBHH4xB", 0xE9, 1, 2, 0x20, 0x40380000, 0xEE, chip_id, 0, 0, 9999, 0
    )
    head += struct.pack("<II", 0x40380000, 4) + bytes(4 + 11) + b"\xef"
    return head.ljust(0x8000 - offset, b"\xff") + b"\xaa\x50MicroPython\0\0\0" + bytes(range(256))


def uf2_image(family):
    return struct.pack("<8I", 0x0A324655, 0x9E5D5157, 0x2000, 1 << 28, 256, 0, 1, family) + bytes(
        480
    )


class BlankEsp:
    """`port` answers as a boot loader until an image is written, and then leads to `board`."""

    def __init__(self, folder, board, chip="ESP32-C3", asleep=False):
        self.port = folder / "ttyESP"
        self.flash = bytearray(b"old program".ljust(1 << 16, b"\0"))
        self.damages = False
        self._board, self._chip, self._asleep = board, chip, asleep
        self._far, self._near = os.openpty()
        tty.setraw(self._near)
        self.port.symlink_to(os.ttyname(self._near))
        self._has_stub = self._closing = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        self._closing = True
        self._thread.join()
        os.close(self._far)
        os.close(self._near)

    def _serve(self):
        heard = b""
        while not self._closing:
            if select.select([self._far], [], [], 0.05)[0]:
                *packets, heard = (heard + os.read(self._far, 1 << 16)).split(b"\xc0")
                for packet in packets:
                    packet = packet.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
                    if len(packet) >= 8 and packet[0] == 0:
                        self._obey(packet[1], packet[8:])

    def _obey(self, command, data):
        value, body, failed = 0, b"", False
        if command == SYNC:
            value, self._has_stub = 0x20120707, False
            if self._asleep:
                self._start_micropython()
        elif command == READ_REG:
            registers = dict.fromkeys(FLASH_ID_REGISTERS, FLASH_ID) | {ESP32_CLOCK_DIVIDER: 347}
            registers[MAGIC_REGISTER] = ESP32_MAGIC * (self._chip == "ESP32")
            value = registers.get(struct.unpack("<I", data)[0], 0)
        elif command == SECURITY_INFO:
            failed = self._chip == "ESP32"
            body = b"" if failed else bytes(12) + struct.pack("<II", ESP_CHIPS[self._chip][0], 0)
        elif command == ERASE:
            self.flash[:] = b"\xff" * len(self.flash)
        elif command == DEFLATE_BEGIN:
            self._at, self._inflater = struct.unpack_from("<I", data, 12)[0], zlib.decompressobj()
        elif command == DEFLATE_DATA:
            piece = self._inflater.decompress(data[16:])
            self.flash[self._at : self._at + len(piece)] = piece[::-1] if self.damages else piece
            self._at += len(piece)
        elif command == MD5:
            start, length = struct.unpack_from("<II", data)
            body = hashlib.md5(self.flash[start : start + length]).digest()
            if self.flash.startswith(esp_image(self._chip), ESP_CHIPS[self._chip][1]):
                self._start_micropython()
        body += bytes([failed, 5 * failed]) + bytes(0 if self._has_stub else 2)
        for _ in range(8 if command == SYNC else 1):
            self._send(struct.pack("<BBHI", 1, command, len(body), value) + body)
        if command == MEM_END:
            self._has_stub = True
            self._send(b"OHAI")

    def _send(self, packet):
        escaped = packet.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
        os.write(self._far, b"\xc0" + escaped + b"\xc0")

    def _start_micropython(self):
        """A pseudo-terminal has no reset line, so the next to open the port finds it restarted."""
        self.port.unlink()
        self.port.symlink_to(self._board.port)


class Releases(ThreadingHTTPServer):
    """Serves `image` as the pinned release for that chip, under its real name."""

    def __init__(self, monkeypatch, chip, image):
        super().__init__(("127.0.0.1", 0), _Download)
        build, kind, _ = images.BUILDS[chip]
        self.files = {f"/{build}-20260824-v1.29.0.{kind}": image}
        self.asked = []
        monkeypatch.setitem(images.BUILDS, chip, (build, kind, hashlib.sha256(image).hexdigest()))
        monkeypatch.setattr(images, "RELEASES", f"http://127.0.0.1:{self.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Download(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path)
        self.send_response(200 if content else 404)
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass

"""The release of MicroPython that goes onto a blank board, and fetching it."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import requests

from byre.errors import ByreError

RELEASES = "https://micropython.org/resources/firmware"
VERSION = "1.29.0"
RELEASE = f"20260824-v{VERSION}"
# By chip: the build, its kind of file, and that file's SHA-256.
BUILDS = {
    "ESP32": (
        "ESP32_GENERIC",
        "bin",
        "e67ad6015a0a504c1fec9aa9bbf589d0432ed28e62546f4f8dd8a147f8bd95f6",
    ),
    "ESP32-C3": (
        "ESP32_GENERIC_C3",
        "bin",
        "bf72ed9eb88ad3a8f49d02c3d371f9ea34c90a8a303aeb9e324d8efd4a2a655a",
    ),
    "ESP32-C6": (
        "ESP32_GENERIC_C6",
        "bin",
        "3688ba4e2c3949e639f5772e99fdb0efa1258b162a496133f78c108434195c89",
    ),
    "ESP32-S3": (
        "ESP32_GENERIC_S3",
        "bin",
        "1dd9dcd27ba2d6a1cb7f7b49a063f46d3d807d68b0151161233920228285e300",
    ),
    "RP2040": (
        "RPI_PICO_W",
        "uf2",
        "f918c0a082c6daf53e27998b7f990ba5f065db2e298b21a34024532a20786794",
    ),
    "RP2350": (
        "RPI_PICO2_W",
        "uf2",
        "c49c7ed93eb7eeaaa78436b17bd4329e5d4ccbaebc1e79503ad75e0a29c4530e",
    ),
}
# The largest flash of these boards. A release is about 2 MB.
MOST_BYTES = 16 * 2**20
ANSWER_S = 30
FOLDER = "micropython"


def release_image(home: Path, chip: str, tell: Callable[[str], None]) -> bytes:
    """Downloaded once, and kept in the home for the next board."""
    if chip not in BUILDS:
        raise ByreError(f"byre knows no MicroPython for the {chip}; give one with --image FILE")
    build, kind, sha256 = BUILDS[chip]
    kept = home / FOLDER / f"{build}-{RELEASE}.{kind}"
    if kept.exists() and hashlib.sha256(image := kept.read_bytes()).hexdigest() == sha256:
        return image
    url = f"{RELEASES}/{kept.name}"
    tell(f"Downloading {url} ...")
    advice = "The board is untouched. Try again, or fetch the file and give it with --image FILE"
    try:
        with requests.get(url, timeout=ANSWER_S, stream=True) as answer:
            answer.raise_for_status()
            image = b""
            for piece in answer.iter_content(2**16):
                if len(image := image + piece) > MOST_BYTES:
                    break
    except requests.HTTPError:
        raise ByreError(f"{url} answered {answer.status_code}. {advice}") from None
    except requests.RequestException:
        raise ByreError(f"cannot download {url}. {advice}") from None
    if hashlib.sha256(image).hexdigest() != sha256:
        raise ByreError(f"what came from {url} is not the release: its checksum differs. {advice}")
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_bytes(image)
    return image


def own_image(path: Path) -> bytes:
    if path.stat().st_size > MOST_BYTES:
        raise ByreError(f"{path} is over {MOST_BYTES // 2**20} MB, which no board holds")
    return path.read_bytes()

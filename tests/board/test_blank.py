"""`byre flash` and the real esptool, against boards that have no MicroPython yet."""

from contextlib import ExitStack, closing

import pytest

from byre.flash import images, ports, remote
from byre.store import nodes
from rig.blank_boards import ESP_CHIPS, BlankEsp, Releases, esp_image, uf2_image

RP2040, RP2350 = 0xE48BFF56, 0xE48BFF59


@pytest.fixture
def keep(monkeypatch):
    """Closes what it is given when the test ends. No real port or server is looked at."""
    monkeypatch.setattr(remote, "BREAK_IN_S", 0.5)
    monkeypatch.setattr(remote, "BREAK_IN_TRIES", 1)
    monkeypatch.setattr(ports, "usb_ports", list)
    monkeypatch.setattr(ports, "UNMOUNTED", ())
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def releases(keep, monkeypatch):
    return keep(Releases(monkeypatch, "ESP32-C3", esp_image("ESP32-C3")))


@pytest.fixture
def blank(keep, releases, tmp_path):
    return keep(BlankEsp(tmp_path, None))


def test_blank_esp32_gets_its_release_and_then_byre(
    make_board, keep, monkeypatch, byre, db, tmp_path
):
    chip = "ESP32"  # its image does not start at 0. The first message is tested on a C3.
    keep(Releases(monkeypatch, chip, esp_image(chip)))
    esp = keep(BlankEsp(tmp_path, make_board("esp32"), chip))
    result = byre("flash", "--role", "flap", "--port", esp.port, input="y\n")
    assert f"this {chip} has no MicroPython" in result.stderr
    assert f"{nodes.enrolments(db)[0].id}  ok  new flap, {chip}:" in result.stdout
    expected = b"\xff" * ESP_CHIPS[chip][1] + esp_image(chip)
    assert esp.flash == expected.ljust(len(esp.flash), b"\xff")


def test_board_is_not_erased_without_consent(blank, releases, byre):
    said = byre("flash", "--role", "flap", "--port", blank.port, input="n\n", fails=True).stderr
    assert "was left as it is" in said
    assert blank.flash.startswith(b"old program")
    assert releases.asked == []


def test_sleeping_tag_is_woken_and_never_erased(make_board, keep, releases, byre, home, tmp_path):
    node = (board := make_board()).install(home)
    esp = keep(BlankEsp(tmp_path, board, asleep=True))
    assert f"{node}  ok  updated" in byre("flash", "--yes", "--port", esp.port).stdout
    assert esp.flash.startswith(b"old program")


def test_write_that_went_wrong_is_said_so(blank, byre):
    blank.damages = True
    said = byre("flash", "--role", "flap", "--yes", "--port", blank.port, fails=True).stderr
    assert "MicroPython was not written" in said


@pytest.fixture
def drive(keep, tmp_path, monkeypatch):
    folder = tmp_path / "media" / "RPI-RP2"
    folder.mkdir(parents=True)
    (folder / "INFO_UF2.TXT").write_text("UF2 Bootloader v3.0\nModel: RP2\nBoard-ID: RPI-RP2\n")
    monkeypatch.setattr(ports, "DRIVES", (f"{folder.parent}/RP*",))
    return folder


@pytest.fixture
def pico_releases(keep, monkeypatch):
    return keep(Releases(monkeypatch, "RP2040", uf2_image(RP2040)))


def test_blank_pico_is_found_by_its_drive(make_board, drive, pico_releases, monkeypatch, byre):
    board, written = make_board("pico-w"), drive / "micropython.uf2"
    monkeypatch.setattr(ports, "usb_ports", lambda: [ports.Port(board.port)] * written.exists())
    result = byre("flash", "--role", "flap", "--yes")
    assert "ok  new flap, Pico W" in result.stdout
    assert f"--serial {board.port}" in result.stderr
    assert written.read_bytes() == uf2_image(RP2040)


@pytest.mark.parametrize(
    ("served", "message"), [(b"<html>Log in</html>", "checksum differs"), (None, "answered 404")]
)
def test_bad_download_leaves_the_board_alone(drive, pico_releases, byre, served, message):
    pico_releases.files = dict.fromkeys(pico_releases.files, served)
    assert message in byre("flash", "--role", "flap", "--yes", fails=True).stderr
    assert [path.name for path in drive.iterdir()] == ["INFO_UF2.TXT"]


@pytest.mark.parametrize(
    "image", [b"", uf2_image(RP2350), uf2_image(RP2040)[:-1], esp_image("ESP32")], ids=len
)
def test_image_for_another_chip_is_refused(drive, pico_releases, byre, tmp_path, image):
    (path := tmp_path / "image").write_bytes(image)
    said = byre("flash", "--role", "flap", "--yes", "--image", path, fails=True).stderr
    assert "not a whole firmware image for the RP2040" in said


def test_release_is_downloaded_once_and_again_if_it_is_damaged(releases, home):
    for _ in range(2):
        assert images.release_image(home, "ESP32-C3", print) == esp_image("ESP32-C3")
    next((home / "micropython").iterdir()).write_bytes(b"torn")
    assert images.release_image(home, "ESP32-C3", print) == esp_image("ESP32-C3")
    assert len(releases.asked) == 2

from byre_shared import frames

FRAME = bytes.fromhex("29dbde01dbdcdbdddbde61f5ceb49ac0")
FIELDS = (frames.PART, 3, 1, b"\xc0\xdb\x03a")
BOOT_TEXT = b'rst:0x1 (POWERON)\r\nTraceback (most recent call last):\r\n  File "main.py"\xdb'


def test_frame_is_these_bytes():
    assert frames.encode(frames.PART, 3, b"\xc0\xdb\x03a", 1) == FRAME


def test_frame_is_found_however_the_stream_is_cut():
    for cut in range(len(FRAME) + 1):
        decoder = frames.Decoder()
        assert decoder.feed(FRAME[:cut]) + decoder.feed(FRAME[cut:] + FRAME) == [FIELDS, FIELDS]
    decoder = frames.Decoder()
    assert [frame for byte in FRAME for frame in decoder.feed(bytes([byte]))] == [FIELDS]


def test_decoder_recovers_after_text_a_cut_off_frame_and_endless_noise():
    for noise in (BOOT_TEXT, FRAME[:9], b"x" * 5000):
        decoder = frames.Decoder()
        assert decoder.feed(noise) == []
        assert decoder.feed(frames.DELIMITER + FRAME) == [FIELDS]


def test_any_flipped_bit_spoils_the_frame():
    for bit in range(8 * len(FRAME)):
        damaged = bytearray(FRAME)
        damaged[bit // 8] ^= 1 << bit % 8
        assert frames.Decoder().feed(bytes(damaged) + frames.DELIMITER) == []


def test_no_frame_holds_ctrl_c():
    for byte in range(256):
        payload = bytes([byte, 3]) * 120
        frame = frames.encode(frames.MODEL, byte, payload, byte)
        assert b"\x03" not in frame
        assert frames.Decoder().feed(frame) == [(frames.MODEL, byte, byte, payload)]


def test_parts_join_in_any_order_and_say_what_is_missing():
    assembler = frames.Assembler()
    assert assembler.add(2, b"c", True) is None
    assert assembler.add(0, b"a", False) is None
    assert assembler.add(frames.MAX_PARTS, b"beyond the limit", True) is None
    assert assembler.received() == b"\x05\0\0\0"
    assert assembler.add(1, b"b", False) == b"abc"

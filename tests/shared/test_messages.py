from byre_shared import auth, host_side, messages, records, varint
from byre_shared.health import SENSOR_ABSENT, Health

HELLO = bytes.fromhex("0a0b0c0d61626364656602f0a20400bc1e010000000000302e312e30")
# Made with the HKDF, AES and HMAC of `cryptography`.
SEALED_REPLY = bytes.fromhex("724350782994e01b93e2055bed6c6f28fe05216492f51e10")
SUMMARY = (478, 12, 35, -40, 8, -996, 9987)
SUMMARY_RECORD = bytes.fromhex("0f0180e497d01298080c234f10c70f197d3a")


def session(nonce=b"12345678"):
    return auth.Session(bytes(range(32)), nonce + b"abcdABCDEFGH")


def is_refused(read, data):
    try:
        read(data)
    except ValueError:
        return True
    return False


def test_hmac_agrees_with_rfc_4231():
    expected = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
    assert auth.hmac(b"Jefe", b"what do ya want for nothing?").hex() == expected


def test_hello_is_these_bytes():
    health = Health()
    health.battery_mv, health.faults = 3900, SENSOR_ABSENT
    node_id = bytes.fromhex("0a0b0c0d")
    assert messages.pack_hello(node_id, b"abcdef", 2, 70_000, 0, health, "0.1.0") == HELLO
    hello = host_side.Hello(HELLO)
    assert (hello.uptime_ms, hello.health.battery_mv, hello.firmware) == (70_000, 3900, "0.1.0")


def test_sealed_reply_is_these_bytes():
    body = host_side.pack_reply(False, 600_000, 130_000, 120_002)
    assert session().seal(auth.FOR_REPLY, 7, body) == SEALED_REPLY
    reply = messages.read_reply(session().open(auth.FOR_REPLY, 7, SEALED_REPLY))
    assert reply == ([0, 600, 130_000, 120_002], b"")


def test_signature_holds_for_one_session_purpose_number_and_body():
    assert session(b"12345679").open(auth.FOR_REPLY, 7, SEALED_REPLY) is None
    assert session().open(auth.FOR_DATA, 7, SEALED_REPLY) is None
    assert session().open(auth.FOR_REPLY, 7 + 256, SEALED_REPLY) is None
    assert session().open(auth.FOR_REPLY, 7, b"\1" + SEALED_REPLY[1:]) is None
    assert session().open(auth.FOR_REPLY, 7, b"") is None


def test_a_body_of_any_length_comes_back():
    for length in range(50):
        body = bytes(range(length))
        assert session().open(auth.FOR_DATA, 1, session().seal(auth.FOR_DATA, 1, body)) == body


def test_summary_after_two_months_of_uptime_is_these_bytes():
    assert records.seal(records.pack_segment(1, 5_000_000_000, 480, SUMMARY)) == SUMMARY_RECORD
    segment = host_side.Segment(records.next_body(varint.Reader(SUMMARY_RECORD)))
    assert (segment.start_ms, segment.slots, segment.summary) == (5_000_000_000, 480, SUMMARY)


def test_torn_or_damaged_record_is_refused():
    for length in range(len(SUMMARY_RECORD)):
        assert is_refused(records.next_body, varint.Reader(SUMMARY_RECORD[:length]))
    assert is_refused(records.next_body, varint.Reader(SUMMARY_RECORD.replace(b"\x4f", b"\x4e")))
    assert is_refused(host_side.Segment, records.pack_segment(1, 0, 480, (0, 0, 0, 0, 0, 0, 0)))


def test_pattern_is_these_bytes():
    runs = bytearray(16)
    length = records.put_run(runs, records.put_run(runs, 0, 1, 20), 2, 1 << 28)
    body = records.pack_pattern(300, bytes(runs[:length]))
    assert body.hex() == "00ac0251feffffff03"
    assert host_side.read_pattern(body) == (300, [(1, 20), (2, (1 << 28) - 1)])

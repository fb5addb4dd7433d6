"""What the host's Wi-Fi link does for those who hold no key."""

import asyncio
import os
import socket
import threading
from contextlib import ExitStack, suppress

import pytest

from byre.daemon.links import run_links
from byre.links import wifi
from byre.settings.file import load_settings
from byre.store import links, nodes
from byre.transfer.enrolments import export_nodes, import_nodes
from byre_shared import discovery
from rig.waiting import wait_until
from rig.wifi import HOSTS, listen_on_loopback

FLAP = nodes.Enrolment("0000f1a9", bytes(range(32)), "flap", wifi=True)
CALL = discovery.pack_call(bytes.fromhex(FLAP.id), FLAP.key, bytes(8))


@pytest.fixture
def address(db, home, monkeypatch):
    """Of the links of a host that has no node yet."""
    monkeypatch.setattr(wifi, "ROSTER_S", 0.05)
    port, stopping = listen_on_loopback(home), threading.Event()

    async def run():
        task = asyncio.create_task(run_links(db, load_settings(home), None, print))
        await asyncio.to_thread(stopping.wait)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    thread = threading.Thread(target=asyncio.run, args=[run()])
    thread.start()
    yield HOSTS[0], port
    stopping.set()
    thread.join()


@pytest.fixture
def listening(db, address):
    nodes.enrol(db, FLAP)
    wait_until(lambda: "wifi" in links.states(db))
    return address


def first_answer(address, *calls):
    with socket.socket(type=socket.SOCK_DGRAM) as caller:
        caller.bind(("127.0.0.1", 0))
        caller.settimeout(10)
        for call in calls:
            caller.sendto(call, address)
        return caller.recv(100)


def connect(address):
    return socket.create_connection(address, 10, ("127.0.0.1", 0))


def all_it_says(peer):
    heard = b""
    with suppress(ConnectionResetError):
        while chunk := peer.recv(4096):
            heard += chunk
    return heard


def test_host_listens_only_while_a_wifi_node_is_enrolled(db, address):
    nodes.enrol(db, nodes.Enrolment("00000001", bytes(32), "flap"))
    with pytest.raises(ConnectionRefusedError):
        connect(address)
    import_nodes(db, export_nodes([FLAP]), "the laptop's file")
    wait_until(lambda: "wifi" in links.states(db))
    connect(address).close()
    nodes.forget(db, FLAP.id)
    wait_until(lambda: not links.states(db))
    with pytest.raises(ConnectionRefusedError):
        connect(address)


def test_only_a_signed_call_is_answered_and_lets_its_sender_in(db, listening):
    with connect(listening) as uninvited:
        assert all_it_says(uninvited) == b""
    wrong_key = discovery.pack_call(bytes.fromhex(FLAP.id), bytes(32), b"12345678")
    unknown = discovery.pack_call(b"\1\2\3\4", FLAP.key, bytes(8))
    answer = first_answer(listening, b"", os.urandom(900), CALL + b"!", wrong_key, unknown, CALL)
    assert answer == discovery.pack_answer(FLAP.key, CALL)
    assert len(answer) < len(CALL)
    assert [stranger.id for stranger in nodes.strangers(db)] == ["01020304"]
    with connect(listening) as invited:
        assert invited.recv(100)


def test_repeated_call_buys_little(listening, monkeypatch):
    monkeypatch.setattr(wifi, "TRIAL_S", 600)
    first_answer(listening, CALL)
    with ExitStack() as stack:
        peers = [stack.enter_context(connect(listening)) for _ in range(wifi.MOST_ON_TRIAL + 2)]
        peers[-1].sendall(b"\1" * 2 * wifi.TRIAL_BYTES)
        for closed in peers[0], peers[1], peers[-1]:
            assert len(all_it_says(closed)) < 500
        monkeypatch.setattr(wifi, "TRIAL_S", 0)
        assert len(all_it_says(peers[4])) < 500


def test_busy_port_is_a_problem_of_that_link(db, address):
    with socket.create_server(address):
        nodes.enrol(db, FLAP)
        assert "nodes.wifi_port" in wait_until(lambda: links.states(db).get("wifi")).problem

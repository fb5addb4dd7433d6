"""Two adapters, and a scan that BlueZ keeps after its start was cancelled."""

import asyncio

from byre.links import adapters, ble
from byre.settings.file import save_settings
from byre.settings.sections import Nodes, Settings
from byre.store import nodes
from rig.daemon import Running
from rig.live_nodes import RadioNode


def test_the_daemon_leaves_a_dead_adapter_and_outlives_a_cancelled_scan(db, bluez):
    bluez.add_dead_adapter("built_in", powered=True)
    bluez.faults.unanswered_scans = 1
    save_settings(db.home, Settings(nodes=Nodes(ble=True)))
    tag = RadioNode()
    nodes.enrol(db, tag.enrolment)
    with Running("run", "--no-web") as daemon:
        daemon.wait_for(lambda: not bluez.faults.unanswered_scans)
        # The links are started afresh, which cancels the scan's start.
        save_settings(db.home, Settings(nodes=Nodes(ble=True, ble_connections=2)))
        with tag:
            daemon.wait_for(tag.is_done)
        daemon.stop()


def test_an_adapter_on_usb_comes_first_and_is_named_if_blocked(bluez, tmp_path, monkeypatch):
    (tmp_path / "usb1" / "hci1").mkdir(parents=True)
    (tmp_path / "hci1").symlink_to(tmp_path / "usb1" / "hci1")
    monkeypatch.setattr(adapters, "DEVICES", tmp_path)
    bluez.add_dead_adapter("hci1", powered=False)
    warnings = []
    asyncio.run(ble.listen(0.2, warnings.append))
    (warning,) = warnings
    assert "hci1 is blocked" in warning and "rfkill unblock" in warning
    assert bluez.seen["StartDiscovery"] == 1

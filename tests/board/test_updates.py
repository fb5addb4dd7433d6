"""Updates of the installed firmware, by the real ingest: the node always comes back."""

from dataclasses import replace

import numpy as np
import pytest

from byre.flash import bundle
from byre.ingest.updating import MOST_SETBACKS, Updating
from byre.store import gaps, nodes, updates
from byre.times import MINUTE_MS
from byre_shared import auth
from rig.board import Restarted
from rig.littlefs import run_on_littlefs
from rig.lockstep import LockstepHost, stored_samples
from rig.native import own_mpy

APP = "byre_node/app.py"
TURN = b"        recorder = self._recorder\n        ticks = board.ticks()\n"
BROKEN = {
    "crashes at once": (b"import gc\n", b"import gc, nothing\n"),
    "crashes when it saves": (b"            board.check_heap()", b"            1 / 0"),
    "hangs": (TURN, b"        while True: board.rest(100)\n" + TURN),
    "never connects": (b"        self._communicate(ticks)\n", b""),
    "takes no samples": (b'if role != "flap":', b"if False:"),
}

CUT_AT_EVERY_WRITE = """
import hashlib
class Reset(BaseException): pass
class Hardware:
    def __init__(self, timeout=0): pass
    def feed(self): pass
    ticks_ms = int
    def ticks_diff(later, earlier): return 0
    def sleep_ms(ms): raise Reset
Hardware.WDT = Hardware
sys.modules.update(machine=Hardware, time=Hardware)
from byre_node import loader, update
from byre_shared import auth, varint
class Quiet: print_exception, path, implementation = id, [], sys.implementation
loader.sys = Quiet

old, new = open("old", "rb").read(), open("new", "rb").read()
offer = varint.pack(len(new)) + auth.sign_image(b"key", hashlib.sha256(new).digest())

def firmware(board, settings):
    '''Stands in for both versions. The image under it is read through the real loader.'''
    ran.append(board.open("/version", "rb").read())
    assert ran[-1] == board.version.encode() * 1000
    if board.version == "new":
        with open("/more", "wb") as file: file.write(bytes(600))
        return board.keep()
    download = update.Download(board, b"key", offer)
    while not download.install():
        download.add(new[download.offset :][:768])

sys.modules["byre_node.app"] = type("App", (), {"run": firmware})

def boot(writes_left=1 << 40):
    for point in "/byre", "/":
        try: vfs.umount(point)
        except OSError: pass
    device = Device(writes_left)
    vfs.mount(vfs.VfsLfs2(device, progsize=256), "/")
    try: loader.start("")
    except (Reset, OSError): pass
    return device.writes_left

loader.Loader.umount = lambda self: None
os.mkdir("/flash/firmware")
with open("/flash/firmware/good", "wb") as file: file.write(old)
with open("/flash/data", "wb") as file: file.write(b"unsent" * 1000)
vfs.umount("/flash")
installed, cut, went_back = bytes(memory), 0, 0
while True:
    memory[:], ran = installed, []
    left = boot(cut)
    if left >= 0:
        left = boot(left)
    if left >= 0:
        break
    tried, ran = ran[-1][:3] == b"new", []
    for _ in range(3):
        boot()
    assert len(ran) == 3 and ran[-1][:3] == b"new", (cut, len(ran))
    went_back += tried and ran[0][:3] == b"old"
    assert os.listdir("/firmware") == ["good"] and open("/data", "rb").read() == b"unsent" * 1000
    cut += 1

# Flash that can no longer be written still holds a version that works.
sys.modules["byre_node.app"].run = lambda board, settings: ran.append(board.on_trial)
write = Device.writeblocks
for left_over in "new", "trying":
    Device.writeblocks = write
    boot()
    with open("/firmware/" + left_over, "wb") as file: file.write(new)
    ran, Device.writeblocks = [], lambda *all: -5
    boot()
    assert ran == [False], left_over
print(cut, went_back)
"""


def image(change=(b"", b""), mpy=None):
    assert change[0] in bundle.sources()[APP]
    app = bundle.module_for(own_mpy(), APP, bundle.sources()[APP].replace(*change, 1))
    return bundle.pack_image(mpy or own_mpy(), "2.0", bundle.modules_for(own_mpy()) | dict([app]))


class Site:
    """A tag that holds five minutes of samples, and is then asked to take an image."""

    def __init__(self, board, db, new_image, setbacks=MOST_SETBACKS - 1):
        self.board, self.db = board, db
        self.node = board.install(db.home, "tag")
        self.mg = np.random.default_rng(0).integers(-99, 99, (1200, 3)) * 4
        board.play_samples(self.mg)
        board.run(5 * MINUTE_MS)
        updates.add_image(db, "2.0", own_mpy(), new_image)
        wanted = updates.Update(self.node, "2.0", own_mpy(), "tag", True, setbacks=setbacks)
        updates.save(db, replace(wanted, replaces=bundle.firmware_version()))

    @property
    def update(self):
        return updates.of_node(self.db, self.node)

    def run_until(self, is_over):
        """The host calls for a few seconds every three minutes, and while a download goes on."""
        for _ in range(40):
            try:
                with LockstepHost(self.board, self.db) as host:
                    host.run(1500, 100)
                    while self.update.state == "sending" and host.talk.node and not is_over():
                        host.step(100)
                    host.run(4000, 500)
                if is_over():
                    return
                self.board.run(3 * MINUTE_MS)
            except Restarted:
                continue
        raise AssertionError(f"{self.update} {bytes(self.board.console.transcript)}")

    def finish(self):
        """Returns the state and the version, once it is shown to work and to have lost nothing."""
        self.run_until(lambda: self.update.state in ("done", "failed"))
        before = len(stored_samples(self.db, self.node).mg)
        self.board.run(5 * MINUTE_MS)
        with LockstepHost(self.board, self.db) as host:
            host.drain()
        mg = stored_samples(self.db, self.node).mg
        first = mg.tolist().index(self.mg[5].tolist())
        assert len(mg) > before + 900 and (mg[first : first + 900] == self.mg[5:905]).all()
        assert "lost" not in {gap.reason for gap in gaps.read_gaps(self.db, self.node)}
        assert self.board.ask("__import__('os').listdir('firmware')") == ["good"]
        return self.update.state, nodes.get_node(self.db, self.node).firmware


@pytest.fixture
def site(make_board, db):
    return lambda *arguments, **options: Site(
        make_board(real_time=False), db, *arguments, **options
    )


def test_an_update_goes_on_after_a_power_cut_and_outlives_the_next(site):
    tag = site(image(), setbacks=0)
    assert not tag.board.ask("'byre_node.update' in sys.modules")
    with LockstepHost(tag.board, tag.db) as host:
        while tag.update.percent < 60:
            host.step(100)
    tag.board.cut_power()
    with LockstepHost(tag.board, tag.db) as host:
        for _ in range(30):
            host.step(100)
            assert tag.update.percent >= 58
    assert tag.finish() == ("done", "2.0") and tag.update.setbacks == 0
    tag.board.cut_power()
    assert tag.board.ask("open('firmware/good').readline()").split()[2] == "2.0"


@pytest.mark.parametrize("fault", BROKEN)
def test_a_version_that_does_not_work_is_rolled_back(site, fault):
    tag = site(image(BROKEN[fault]))
    boots = tag.board.console.boots
    assert tag.finish() == ("failed", bundle.firmware_version())
    assert tag.board.console.boots == boots + 2


@pytest.mark.parametrize("fault", ["damaged", "forged", "another board's"])
def test_a_wrong_image_is_never_started(site, monkeypatch, fault):
    tag = site(
        bundle.pack_image(12038 if "board" in fault else own_mpy(), "2.0", {"a": bytes(2000)})
    )
    piece, sign = Updating.piece, auth.sign_image
    if fault == "damaged":
        monkeypatch.setattr(Updating, "piece", lambda *all: piece(*all)[:-1] + b"\1")
    elif fault == "forged":
        monkeypatch.setattr(auth, "sign_image", lambda key, digest: sign(bytes(32), digest))
    boots = tag.board.console.boots
    assert tag.finish() == ("failed", bundle.firmware_version())
    assert tag.board.console.boots == boots


def test_a_power_cut_at_any_write_of_an_update_leaves_a_whole_version_and_the_data():
    images = {
        name: bundle.pack_image(own_mpy(), name, {"version": name.encode() * 1000})
        for name in ("old", "new")
    }
    cuts, went_back = map(int, run_on_littlefs(CUT_AT_EVERY_WRITE, images).split())
    assert cuts > 15 and went_back > 0

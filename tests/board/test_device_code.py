"""What must hold of the device code, whatever it does."""

from pathlib import Path

import pytest

from byre.errors import ByreError
from byre.flash import bundle
from byre_shared.messages import IMAGE_ROOM_BYTES
from rig.live_heap import live_heap
from rig.native import BARE, run_natively
from rig.wasm import run_in_32_bits

# What `sys.implementation._mpy` says on each, and the number of its architecture.
BOARDS = {"pico-w": (4870, 4), "pico-2-w": (7942, 7), "esp32": (11014, 10), "esp32c3": (12038, 11)}

# With the heap locked MicroPython puts a large call frame on the stack, and without on the heap.
UNLOCKED = """
import bare, micropython
sys.modules["bluetooth"] = bare.Bluetooth
from byre_node import segments
from byre_node.app import Node
from byre_shared.bank import pack_tables

use = segments.Segments.__init__
def with_model(self, ticks):
    use(self, ticks)
    self.use_model(pack_tables([[0] + [1 << 22, 0, 0, 1 << 22, 1 << 27] * 3] * 2))
segments.Segments.__init__ = with_model

node = Node(bare.settings("tag"), bare.Loader())
while bare.Part.readings < 2000:
    node.turn()
idle = 0
for _ in range(100):
    before = micropython.mem_total()
    node.turn()
    idle += micropython.mem_total() == before
print(idle, bare.Part.readings)
"""


@pytest.mark.parametrize(("mpy", "architecture"), BOARDS.values(), ids=BOARDS)
def test_each_board_gets_machine_code_of_its_own_that_fits_its_room(mpy, architecture):
    modules = bundle.modules_for(mpy)
    assert {code[:2] for code in modules.values()} == {bytes([77, bundle.MPY_VERSION])}
    for name in "codec", "summary", "bank":
        assert modules[f"byre_shared/{name}.mpy"][2] >> 2 == architecture
    assert len(bundle.image_for(mpy)) < 0.9 * IMAGE_ROOM_BYTES
    assert not any("loader" in path for path in modules)


def test_syntax_that_micropython_lacks_is_refused():
    with pytest.raises(ByreError, match=r"cannot compile new\.py"):
        bundle.module_for(bundle.MPY_VERSION, "new.py", b"def f(a, /): pass")


def test_sampling_allocates_nothing_in_32_bits():
    script = Path(__file__).with_name("locked_heap.py").read_text()
    printed = run_in_32_bits(script, {"/lib/bare.py": BARE.read_bytes()})
    samples, recorded_bytes = map(int, printed.split())
    assert samples > 1000
    assert recorded_bytes > 3000


def test_a_sleeping_tag_with_a_model_allocates_nothing_though_the_heap_is_open():
    """Some turns close a window, save, or measure the battery. The rest take 17 samples each."""
    idle_turns, samples = map(int, run_natively(UNLOCKED).split())
    assert idle_turns >= 65 and samples > 3400


def test_the_live_heap_leaves_an_esp32_c3_room(db):
    """The limit is 56 kB. An emulated Pico held 3.4 kB more than this rig does."""
    at_rest, in_upload = live_heap(db)
    assert 30_000 < at_rest < in_upload < 52_600

import shutil

import pytest

from rig.board import RigBoard


@pytest.fixture(scope="session")
def installed_flash(tmp_path_factory):
    """A flash image that already holds the packages, so that flashing it again is quick."""
    folder = tmp_path_factory.mktemp("installed")
    with RigBoard(folder / "board") as board:
        board.install(folder / "home")
        board.mpremote("rm", ":byre-node.json", "+", "rm", ":main.py", "+", "rm", "-r", ":spool")
    return folder / "board" / "flash"


@pytest.fixture
def make_board(tmp_path, installed_flash):
    boards = []

    def make(*arguments, blank=False, **spec):
        folder = tmp_path / f"board{len(boards)}"
        folder.mkdir()
        if not blank:
            shutil.copy(installed_flash, folder)
        boards.append(RigBoard(folder, *arguments, **spec))
        return boards[-1]

    yield make
    for board in boards:
        board.close()

import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from byre.cli.main import main
from byre.settings.file import save_settings
from byre.settings.sections import Settings
from byre.store.database import Database

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty site in UTC, which commands and child processes find through BYRE_HOME."""
    folder = tmp_path / "home"
    save_settings(folder, Settings(timezone="UTC"))
    monkeypatch.setenv("BYRE_HOME", str(folder))
    return folder


@pytest.fixture
def db(home):
    database = Database(home, durable=False)
    yield database
    database.close()


@pytest.fixture
def byre(home):
    """Run a command in this process. `fails=True` expects a non-zero exit and no traceback."""

    def run(*arguments, fails=False, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run


def pytest_sessionfinish(session):
    """In CI a skipped test is a failure: it would hide a missing program."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

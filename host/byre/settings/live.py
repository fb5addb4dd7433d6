"""Settings that follow their file while the daemon runs."""

import logging
from collections.abc import Callable
from pathlib import Path

from byre.errors import ByreError
from byre.settings.file import SETTINGS_FILE, keep_as_last_good, load_settings, usable_settings
from byre.settings.sections import Settings

log = logging.getLogger(__name__)


class LiveSettings:
    """Call it for the present settings. `adjust` lays the command line's options over them."""

    def __init__(
        self, home: Path, adjust: Callable[[Settings], Settings] = lambda same: same
    ) -> None:
        self._home = home
        self._adjust = adjust
        self._stamp = self._file_stamp()
        self._settings = adjust(usable_settings(home))
        self._take_file()

    def __call__(self) -> Settings:
        stamp = self._file_stamp()
        if stamp != self._stamp:
            self._stamp = stamp
            self._take_file()
        return self._settings

    def _take_file(self) -> None:
        try:
            settings = load_settings(self._home)
        except ByreError as error:
            log.error("%s. The earlier settings stay in force.", error)
        else:
            self._settings = self._adjust(settings)
            # The file may have been edited by hand.
            if settings != Settings():
                keep_as_last_good(self._home, settings)

    def _file_stamp(self) -> tuple[int, int, int] | None:
        try:
            status = (self._home / SETTINGS_FILE).stat()
        except FileNotFoundError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

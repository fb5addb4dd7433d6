"""The settings file when it is lost or faulty, and the settings of the past."""

from datetime import time

import pytest

from byre.errors import ByreError
from byre.notify.emergency import tell_everybody
from byre.settings.file import SETTINGS_FILE, load_settings, save_settings, settings_trouble
from byre.settings.live import LiveSettings
from byre.settings.sections import Broker, Cat, Destination, Nodes, Notify, Settings
from byre.store.settings_history import eras_since, note_settings
from rig.phones import PHONE
from rig.smtp import MailServer

FARM = Settings(timezone="UTC", nodes=Nodes(ble=True), notify=Notify((PHONE,)))
CURFEW = Settings(cat=Cat(curfew_start=time(22), curfew_end=time(6)))


@pytest.mark.parametrize("content", [b"", b"\n", b"\0" * 200, None])
def test_emptied_file_keeps_links_and_destinations_until_it_is_saved_again(home, byre, content):
    save_settings(home, FARM)
    running, path = LiveSettings(home), home / SETTINGS_FILE
    path.unlink() if content is None else path.write_bytes(content)
    assert running() == LiveSettings(home)() == load_settings(home) == FARM
    assert "empty or gone" in settings_trouble(home)
    byre("settings", "site=Hill")
    assert settings_trouble(home) is None and running().notify == FARM.notify


def test_faulty_file_stops_commands_but_not_the_daemon(home):
    (home / SETTINGS_FILE).write_text('site = "By hand"\n')
    LiveSettings(home)
    (home / SETTINGS_FILE).write_text('site = "By ha')
    with pytest.raises(ByreError):
        load_settings(home)
    assert LiveSettings(home)().site == "By hand" and "has a fault" in settings_trouble(home)


def test_defaults_that_were_saved_are_no_emptied_file(home):
    save_settings(home, FARM)
    save_settings(home, Settings())
    assert load_settings(home) == Settings() and settings_trouble(home) is None


def settings_at(db, time_ms):
    return eras_since(db, time_ms)[0].settings


def test_each_time_has_its_own_settings_and_no_secret(db):
    note_settings(db, Settings(mqtt=Broker(password="secret")), 100)
    for now_ms in 200, 300:
        note_settings(db, CURFEW, now_ms)
    assert [settings_at(db, at_ms) for at_ms in (5, 199, 200)] == [Settings(), Settings(), CURFEW]
    assert [era.since_ms for era in eras_since(db, 150)] == [0, 200]


def test_change_under_a_clock_that_ran_ahead_is_in_force_once_it_is_put_right(db):
    for settings, now_ms in (Settings(), 100), (CURFEW, 10**9), (CURFEW, 200):
        note_settings(db, settings, now_ms)
    assert (settings_at(db, 199), settings_at(db, 200)) == (Settings(), CURFEW)


def test_everybody_is_told_without_a_database():
    with MailServer() as mail:
        dead, second = MailServer().url(), Destination("second", mail.url(), escalation=True)
        settings = Settings(site="Hill", notify=Notify((Destination("dead", dead), second)))
        problems = tell_everybody(settings, "Database is damaged", "Restore a backup.")
    assert "cannot be reached" in problems["dead"] and problems["second"] is None
    assert [each["Subject"] for each in mail.mails] == ["[Hill] Database is damaged"]

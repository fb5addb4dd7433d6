"""The filter against a direct calculation, and the refit against known herds."""

from dataclasses import replace
from datetime import UTC

import numpy as np
from scipy.stats import norm

from byre.herd.scores import farm_score
from byre.monitors.sows import check_sows, herd_model
from byre.records import Alarm, SowEvent
from byre.settings.sections import Settings
from byre.sim.barn import farrowing_batch
from byre.sow import onset
from byre.sow.herd_model import HerdModel
from byre.sow.hours import hourly
from byre.sow.outcomes import Outcome, score
from byre.sow.refit import refit
from byre.sow.usual import usual
from byre.store import activity, alarms, herd, tags
from byre.times import DAY_MS, HOUR_MS, wall_clock_ms

START_MS = 1_800_003_600_000


def test_the_posterior_is_bayes_rule_over_normal_models():
    (sow,), model = farrowing_batch(1, START_MS, 8, UTC, 3), HerdModel()
    end = sow.truth.onset_ms // HOUR_MS - 4
    rows = np.delete(sow.summaries(), np.s_[::3])
    hours = hourly(replace(sow.history(), events=(), summaries=rows), START_MS // HOUR_MS, end)
    base, due_h = usual(hours, model.rhythm, UTC), end + 20
    found = onset.filter_onsets(onset.evidence(hours, base), hours.first, due_h * HOUR_MS, model)

    nest, calm = onset.SHAPE_TERMS[:, 0], -onset.SHAPE_TERMS[:, 2]
    sd = np.sqrt(onset.ERROR_VARIANCE * (1 / hours.coverage + onset.DOUBT_WEIGHT * base.doubt))
    sd = sd[:, None]
    ahead = np.arange(-onset.AFTER_H, onset.BEFORE_H + onset.HORIZON_H)
    posterior = []
    for onset_h in end + ahead:
        age = np.arange(hours.first, end) - onset_h + onset.BEFORE_H
        mean = np.tile(base.restless[:, None], len(onset.GRID))
        shaped, normal = age >= 0, base.restless[age >= 0, None]
        mean[shaped] += nest[age[shaped]] * (1 - normal) - calm[age[shaped]] * normal
        likelihood = norm.pdf(hours.restless[:, None], mean, sd).prod(axis=0)
        floor = onset.ANY_DAY_BEFORE if onset_h < due_h else onset.ANY_DAY_AFTER
        prior = max(floor, np.exp(-0.5 * ((onset_h + 0.5 - due_h) / onset.DUE_SD_H) ** 2))
        posterior.append(prior * likelihood @ onset.grid_weights(model))
    posterior /= np.sum(posterior)

    for within in (6, 12, 24):
        assert np.isclose(found.chance_within(within)[-1], posterior[ahead < within].sum())
    window_h = np.array(found.window_ms(len(hours.up) - 1)) / HOUR_MS - end
    by_then = np.append(0, posterior.cumsum()[onset.AFTER_H :])
    median, earliest, latest = np.interp(window_h, range(len(by_then)), by_then)
    assert np.allclose([median, latest - earliest], [0.5, onset.WINDOW_PERCENT / 100], atol=0.005)


def recorded(sow, gestation_days):
    served = SowEvent("served", sow.truth.onset_ms - round(gestation_days * DAY_MS))
    return (served, SowEvent("farrowed", sow.truth.onset_ms))


def test_refit_finds_the_farm_s_feeding_time_and_gestation():
    sows = farrowing_batch(40, START_MS, 8, UTC, 1, feeds=(16.5,))
    histories = [replace(sow.history(), events=recorded(sow, 117)) for sow in sows]
    returned = recorded(sows[0], 138)  # her second service was not entered
    model = refit(histories, [*(history.events for history in histories), returned], UTC)
    assert np.argmax(model.rhythm) == 16
    assert 116.5 < model.gestation_days < 117
    assert (model.litters, model.farrowings) == (40, 40)
    assert refit([], [], UTC) == HerdModel()


def test_only_the_first_alarm_is_scored_and_a_bare_date_gets_the_doubt():
    def outcome(*leads_h, timed=True):
        times_ms = [START_MS - lead_h * HOUR_MS for lead_h in leads_h]
        found = [
            Alarm("farrowing", "a", ms, "", ms + 6 * HOUR_MS, ms, ms + 12 * HOUR_MS)
            for ms in times_ms
        ]
        return Outcome(START_MS, START_MS - 5 * DAY_MS, found, timed)

    found = score([outcome(8), outcome(30, 8), outcome(), outcome(-1), outcome(-5, timed=False)])
    assert (found.on_time, found.early, found.missed, found.timed) == (2, 1, 2, 4)
    assert (found.median_lead_h, found.mean_error_h, found.window_held) == (8, 11, 1 / 3)
    assert found.false_per_100_days == 4


def test_recorded_farrowings_score_and_refit_the_farm(db, byre):
    assert "No farrowing" in byre("score").output
    now_ms, settings = wall_clock_ms(), Settings(timezone="UTC")
    for sow in farrowing_batch(8, now_ms - 9 * DAY_MS, 8, UTC, 2, feeds=(16.5,)):
        herd.save_sow(db, sow.name)
        tags.fit(db, sow.name, sow.name, sow.start_ms)
        activity.add_summaries(db, sow.name, sow.summaries())
        for event in recorded(sow, 116):
            herd.record_event(db, sow.name, event)
    herd.save_sow(db, "never tagged")
    herd.record_event(db, "never tagged", SowEvent("farrowed", now_ms - DAY_MS))
    check_sows(db, settings, now_ms)
    first = next(logged for logged in alarms.recent(db) if logged.alarm.kind == "farrowing")
    alarms.judge(db, first.id, "right", now_ms)

    found = farm_score(db, settings, now_ms)
    assert found.farrowing.farrowings == 8 and found.farrowing.on_time >= 3
    assert found.judged == {"farrowing": (1, 0)}
    assert "last 24 h" in byre("score").output
    assert byre("refit").output == byre("refit").output
    assert herd_model(db).litters == 8 and 15 <= np.argmax(herd_model(db).rhythm) <= 17
    byre("refit", "--reset")
    assert herd_model(db) == HerdModel()

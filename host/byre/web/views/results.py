"""What the herd book adds up to: which sows to replace, and how the alarms have done here."""

from functools import lru_cache
from typing import Any

from starlette.responses import Response

from byre.herd.scores import farm_score, refit_herd, use_model
from byre.herd.status import sow_statuses
from byre.litters.book import Outlook, herd_outlook
from byre.monitors.sows import herd_model
from byre.settings.sections import Prices
from byre.sow.herd_model import HerdModel
from byre.store import herd
from byre.store.overview import EventRows, litter_rows
from byre.web.charts import Series, day_chart, figures
from byre.web.rendering import render, sheet_of
from byre.web.routing import PageNumber, Routes, Visit
from byre.web.words import counted

routes = Routes()

FEW_LITTERS = 200


def outlook_of(visit: Visit) -> Outlook:
    return _outlook(litter_rows(visit.db), visit.settings.prices)


@lru_cache(1)
def _outlook(rows: EventRows, prices: Prices) -> Outlook:
    return herd_outlook(herd.by_sow(rows), prices)


@routes.get("/replacement")
def replacement_page(visit: Visit, page: PageNumber = 1) -> Response:
    outlook = outlook_of(visit)
    sheet = sheet_of(outlook.sows, page)
    sows = (herd.get_sow(visit.db, ranked.sow) for ranked in sheet.rows)
    return render(
        visit,
        "replacement",
        outlook=outlook,
        sheet=sheet,
        statuses=sow_statuses(visit.db, visit.settings, sows, visit.now_ms),
        few=outlook.litters < FEW_LITTERS,
        example_prices=visit.settings.prices == Prices(),
    )


@routes.get("/api/replacement")
def replacement(visit: Visit) -> list[dict[str, Any]]:
    return [
        {
            "animal": sow.sow,
            "parity": sow.parity,
            "expected": round(sow.expected, 2),
            "sd": round(sow.sd, 2),
            "value_over_gilt": round(sow.value_over_gilt, 2),
            "keep": sow.keep,
        }
        for sow in outlook_of(visit).sows
    ]


@routes.get("/score")
def score_page(visit: Visit) -> Response:
    model = herd_model(visit.db)
    rhythm = [Series("Restless", "active-1", figures(model.rhythm, 100))]
    return render(
        visit,
        "score",
        score=score(visit),
        model=model,
        refitted=model != HerdModel(),
        chart=day_chart("Restlessness on a usual day", rhythm, "%"),
    )


@routes.get("/api/score")
def score(visit: Visit) -> object:
    return farm_score(visit.db, visit.settings, visit.now_ms)


@routes.post("/api/refit")
def refit(visit: Visit, reset: bool = False) -> str:
    if reset:
        use_model(visit.db, HerdModel(), visit.now_ms)
        return "Back to the defaults."
    model = refit_herd(visit.db, visit.settings, visit.now_ms)
    farrowings = counted(model.farrowings, "watched farrowing")
    return f"Fitted to {counted(model.litters, 'gestation')} and {farrowings}."

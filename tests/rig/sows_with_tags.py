from byre.records import SowEvent
from byre.store import herd, tags


def fit_on_a_sow(db, node, sow, time_ms, due_ms):
    herd.save_sow(db, sow)
    herd.record_event(db, sow, SowEvent("due", due_ms))
    tags.fit(db, node, sow, time_ms)

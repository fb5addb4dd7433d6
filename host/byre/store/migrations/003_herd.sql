CREATE TABLE sows (
    name TEXT PRIMARY KEY,
    room TEXT NOT NULL DEFAULT '',
    pen TEXT NOT NULL DEFAULT '',
    batch TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;
CREATE INDEX sows_by_folded_name ON sows (name COLLATE NOCASE);

CREATE TABLE sow_events (
    sow TEXT NOT NULL REFERENCES sows,
    time_ms INTEGER NOT NULL,
    kind TEXT NOT NULL,
    parity INTEGER,
    born_alive INTEGER,
    stillborn INTEGER,
    PRIMARY KEY (sow, time_ms, kind)
) WITHOUT ROWID;

-- From this time the tag was on this sow or, with no sow, on none.
CREATE TABLE fittings (
    node TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    sow TEXT REFERENCES sows,
    PRIMARY KEY (node, time_ms)
) WITHOUT ROWID;
CREATE INDEX fittings_by_sow ON fittings (sow, time_ms);

-- Ends are derived, so a back-dated or undone entry needs no repair of its neighbours.
CREATE VIEW assignments AS
SELECT sow, node, time_ms AS start_ms, nullif(min(
    coalesce((SELECT min(time_ms) FROM fittings
        WHERE node = fitted.node AND time_ms > fitted.time_ms), 1 << 62),
    coalesce((SELECT min(time_ms) FROM fittings
        WHERE sow = fitted.sow AND time_ms > fitted.time_ms), 1 << 62),
    coalesce((SELECT min(time_ms) FROM sow_events
        WHERE sow = fitted.sow AND time_ms > fitted.time_ms
        AND kind IN ('weaned', 'died', 'culled')), 1 << 62)
), 1 << 62) AS end_ms
FROM fittings AS fitted WHERE sow IS NOT NULL;

CREATE TABLE forecasts (
    sow TEXT PRIMARY KEY REFERENCES sows,
    data_end_ms INTEGER NOT NULL DEFAULT 0, -- how far her data reached when this was made
    recheck_ms INTEGER, -- when to look at her again
    changed_ms INTEGER, -- the earliest change to her input since then
    json TEXT -- records.Forecast
) WITHOUT ROWID;
CREATE INDEX forecasts_by_recheck ON forecasts (recheck_ms);

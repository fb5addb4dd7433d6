-- Sows and their entries get ids. Forecasts refer to sows, who are away for a moment.
PRAGMA defer_foreign_keys = ON;
CREATE TABLE old_sows AS SELECT name, room, pen, batch FROM sows;
CREATE TABLE old_events AS
SELECT sow, time_ms, kind, parity, born_alive, stillborn FROM sow_events;
CREATE TABLE old_fittings AS SELECT node, time_ms, sow FROM fittings;
DROP VIEW assignments;
DROP TABLE fittings;
DROP TABLE sow_events;
DROP TABLE sows;

-- Other tables know a sow by her name, and store/renaming.py keeps them in step.
CREATE TABLE sows (
    name TEXT PRIMARY KEY,
    room TEXT NOT NULL DEFAULT '',
    pen TEXT NOT NULL DEFAULT '',
    batch TEXT NOT NULL DEFAULT '',
    id INTEGER NOT NULL UNIQUE
) WITHOUT ROWID;
CREATE INDEX sows_by_folded_name ON sows (name COLLATE NOCASE);
CREATE INDEX sows_by_room ON sows (room, batch);

CREATE TABLE sow_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sow_id INTEGER NOT NULL REFERENCES sows (id),
    kind TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    day TEXT, -- the date, if no time of day was given: time_ms then follows the site's zone
    parity INTEGER,
    born_alive INTEGER,
    stillborn INTEGER,
    piglets INTEGER,
    note TEXT NOT NULL DEFAULT '',
    entered_ms INTEGER
);
CREATE INDEX sow_events_by_sow ON sow_events (sow_id, time_ms, kind);

-- From this time the tag was on this sow or, with no sow, on none.
CREATE TABLE fittings (
    node TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    sow_id INTEGER REFERENCES sows (id),
    PRIMARY KEY (node, time_ms)
) WITHOUT ROWID;
CREATE INDEX fittings_by_sow ON fittings (sow_id, time_ms);

INSERT INTO sows (name, room, pen, batch, id) SELECT name, room, pen, batch, rowid FROM old_sows;
INSERT INTO sow_events (sow_id, kind, time_ms, parity, born_alive, stillborn)
SELECT sows.id, kind, time_ms, parity, born_alive, stillborn
FROM old_events JOIN sows ON name = sow ORDER BY time_ms;
INSERT INTO fittings (node, time_ms, sow_id)
SELECT node, time_ms, sows.id FROM old_fittings LEFT JOIN sows ON name = sow;

-- The zone in which dates were last put at noon. Empty text: those of 0.1.0 are yet to be marked.
CREATE TABLE herd_zone (zone TEXT NOT NULL);
INSERT INTO herd_zone (zone) SELECT '' FROM old_events LIMIT 1;
DROP TABLE old_sows;
DROP TABLE old_events;
DROP TABLE old_fittings;

-- Ends are derived, so a back-dated or undone entry needs no repair of its neighbours.
CREATE VIEW assignments AS
SELECT name AS sow, node, time_ms AS start_ms, nullif(min(
    coalesce((SELECT min(time_ms) FROM fittings
        WHERE node = fitted.node AND time_ms > fitted.time_ms), 1 << 62),
    coalesce((SELECT min(time_ms) FROM fittings
        WHERE sow_id = fitted.sow_id AND time_ms > fitted.time_ms), 1 << 62),
    coalesce((SELECT min(time_ms) FROM sow_events
        WHERE sow_id = fitted.sow_id AND time_ms > fitted.time_ms
        AND kind IN ('weaned', 'died', 'culled')), 1 << 62)
), 1 << 62) AS end_ms
FROM fittings AS fitted JOIN sows ON sows.id = fitted.sow_id;

-- What one command, form or import did, so that it can be undone.
CREATE TABLE herd_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time_ms INTEGER NOT NULL,
    title TEXT NOT NULL,
    zone TEXT NOT NULL,
    takes_back INTEGER NOT NULL -- it undid single entries
);

CREATE TABLE herd_steps (
    id INTEGER PRIMARY KEY,
    change INTEGER NOT NULL REFERENCES herd_changes ON DELETE CASCADE,
    sow_id INTEGER,
    table_name TEXT NOT NULL,
    old_row TEXT, -- a JSON list, or NULL if the row was added
    new_row TEXT -- NULL if it was removed
);
CREATE INDEX herd_steps_by_change ON herd_steps (change);
CREATE INDEX herd_steps_by_sow ON herd_steps (sow_id);

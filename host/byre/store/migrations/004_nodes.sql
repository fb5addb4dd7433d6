CREATE TABLE nodes (
    id TEXT PRIMARY KEY,
    key BLOB NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    enrolled_ms INTEGER NOT NULL,
    firmware TEXT,
    heard_ms INTEGER,
    link TEXT,
    signal_dbm INTEGER,
    battery_mv INTEGER,
    backlog_bytes INTEGER NOT NULL DEFAULT 0,
    faults INTEGER NOT NULL DEFAULT 0,
    lost_bytes INTEGER NOT NULL DEFAULT 0,
    missed_reed_ms INTEGER NOT NULL DEFAULT 0,
    bus_recoveries INTEGER NOT NULL DEFAULT 0,
    booted_ms INTEGER,
    shaken_ms INTEGER
);

-- How far a node's log is stored, and how its clock maps to UTC: ingest.timeline, as JSON.
-- It outlives the enrolment, so that a node enrolled again repeats nothing.
CREATE TABLE timelines (
    node TEXT PRIMARY KEY,
    json BLOB NOT NULL
);

CREATE TABLE battery_readings (
    node TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    battery_mv INTEGER NOT NULL,
    PRIMARY KEY (node, time_ms)
) WITHOUT ROWID;

-- Heard, but not enrolled.
CREATE TABLE strangers (
    id TEXT PRIMARY KEY,
    link TEXT NOT NULL,
    signal_dbm INTEGER,
    heard_ms INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE gaps (
    source TEXT NOT NULL,
    end_ms INTEGER NOT NULL,
    reason TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    PRIMARY KEY (source, end_ms, reason)
) WITHOUT ROWID;

-- What a tag's own model made of each two-minute window.
CREATE TABLE node_classes (
    node TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (node, start_ms)
) WITHOUT ROWID;

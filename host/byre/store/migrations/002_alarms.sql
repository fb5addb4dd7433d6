-- The columns up to logged_ms are the finding, and are never changed.
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    reason TEXT NOT NULL,
    expected_ms INTEGER,
    earliest_ms INTEGER,
    latest_ms INTEGER,
    logged_ms INTEGER NOT NULL,
    ended_ms INTEGER,
    withdrawn_ms INTEGER,
    withdrawn_reason TEXT,
    acknowledged_ms INTEGER,
    snoozed_until_ms INTEGER,
    verdict TEXT,
    notice TEXT NOT NULL, -- alarms.life.Notice
    told_ms INTEGER,
    is_news INTEGER NOT NULL -- not history, and not a new version of an earlier alarm
);
CREATE INDEX alarms_by_subject ON alarms (subject, time_ms);
CREATE INDEX alarms_by_time ON alarms (time_ms);
CREATE INDEX alarms_open ON alarms (kind) WHERE ended_ms IS NULL AND withdrawn_ms IS NULL;
CREATE INDEX alarms_to_tell ON alarms (id) WHERE notice != 'done';

-- Messages wait here until their destination has taken them.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    destination TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    urgent INTEGER NOT NULL,
    queued_ms INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT
);
CREATE INDEX outbox_by_destination ON outbox (destination, attempts, urgent DESC, id);

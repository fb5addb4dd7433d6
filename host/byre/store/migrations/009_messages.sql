-- Each row is in force until the next. It holds no secret.
CREATE TABLE settings_history (
    id INTEGER PRIMARY KEY,
    since_ms INTEGER NOT NULL,
    json TEXT NOT NULL -- settings.sections.Settings
);

ALTER TABLE alarms ADD COLUMN answered_by TEXT;
ALTER TABLE alarms ADD COLUMN replaced_by INTEGER;
ALTER TABLE alarms ADD COLUMN escalated_ms INTEGER;

-- Which destinations were called for an alarm, and which of them it reached.
CREATE TABLE calls (
    alarm_id INTEGER NOT NULL REFERENCES alarms ON DELETE CASCADE,
    destination TEXT NOT NULL,
    called_ms INTEGER NOT NULL,
    reached_ms INTEGER,
    is_sure INTEGER NOT NULL DEFAULT 0, -- the server said that it took the message
    PRIMARY KEY (alarm_id, destination)
) WITHOUT ROWID;

-- An id is never used twice, since a row may be removed while it is being sent.
CREATE TABLE letters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    place INTEGER, -- in the queue, for a copy: the id of the first
    destination TEXT NOT NULL,
    recipient TEXT NOT NULL DEFAULT '',
    says TEXT NOT NULL, -- store.outbox.Says
    subject TEXT NOT NULL DEFAULT '',
    alarm_id INTEGER REFERENCES alarms ON DELETE CASCADE,
    title TEXT NOT NULL DEFAULT '',
    body TEXT NOT NULL DEFAULT '',
    urgent INTEGER NOT NULL,
    queued_ms INTEGER NOT NULL,
    refused_ms INTEGER,
    refusals INTEGER NOT NULL DEFAULT 0,
    unanswered INTEGER NOT NULL DEFAULT 0 -- sends whose outcome is unknown
);
INSERT INTO letters (destination, says, title, body, urgent, queued_ms)
SELECT destination, 'text', title, body, urgent, queued_ms FROM outbox ORDER BY id;
DROP TABLE outbox;
ALTER TABLE letters RENAME TO outbox;
CREATE INDEX outbox_by_recipient ON outbox (destination, recipient);
CREATE INDEX outbox_by_alarm ON outbox (alarm_id);

-- How each address or topic of a destination fares.
CREATE TABLE recipients (
    destination TEXT NOT NULL,
    recipient TEXT NOT NULL,
    url_digest TEXT NOT NULL,
    problem TEXT,
    is_dead INTEGER NOT NULL,
    since_ms INTEGER NOT NULL,
    tried_ms INTEGER,
    pause_ms INTEGER NOT NULL,
    PRIMARY KEY (destination, recipient)
) WITHOUT ROWID;

-- What the Seen and Snooze of one message may do.
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY,
    key BLOB NOT NULL,
    destination TEXT NOT NULL,
    person TEXT NOT NULL,
    alarm_ids TEXT NOT NULL, -- a JSON list
    issued_ms INTEGER NOT NULL,
    used TEXT NOT NULL DEFAULT '[]' -- a JSON list of actions
);

-- Sows whose activity shares are posted as they happen. The shares lie with her imported ones.
CREATE TABLE feeds (
    sow TEXT PRIMARY KEY REFERENCES sows ON DELETE CASCADE ON UPDATE CASCADE,
    start_ms INTEGER NOT NULL, -- of the first interval that was posted
    end_ms INTEGER NOT NULL, -- of the latest
    interval_ms INTEGER NOT NULL
) WITHOUT ROWID;

-- A person's looks at a sow who is farrowing.
CREATE TABLE litter_checks (
    sow TEXT NOT NULL REFERENCES sows ON DELETE CASCADE ON UPDATE CASCADE,
    time_ms INTEGER NOT NULL,
    piglets INTEGER NOT NULL, -- so far, dead or alive
    finished INTEGER NOT NULL,
    PRIMARY KEY (sow, time_ms)
) WITHOUT ROWID;
CREATE INDEX litter_checks_by_time ON litter_checks (time_ms);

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

-- Each sow's share in the stir of her room. The monitor works it out again from her data.
CREATE TABLE unrest (
    sow TEXT NOT NULL REFERENCES sows ON DELETE CASCADE ON UPDATE CASCADE,
    first_hour INTEGER NOT NULL, -- since 1970
    percent BLOB NOT NULL, -- a byte an hour: see sow.room.Unrest
    PRIMARY KEY (sow, first_hour)
) WITHOUT ROWID;

-- Since when a new alarm of hers has waited for her room-mates' data.
ALTER TABLE forecasts ADD COLUMN waiting_ms INTEGER;

-- sow.low_activity.Recovery, as of the monitor's last look.
CREATE TABLE recoveries (
    sow TEXT PRIMARY KEY REFERENCES sows ON DELETE CASCADE ON UPDATE CASCADE,
    onset_ms INTEGER NOT NULL,
    recorded INTEGER NOT NULL,
    stood_ms INTEGER,
    seen_ms INTEGER
) WITHOUT ROWID;

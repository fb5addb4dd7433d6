-- A source is a node's id, or `file:` and the animal's name for imported data.
CREATE TABLE summaries (
    source TEXT NOT NULL,
    hour_ms INTEGER NOT NULL,
    packed BLOB NOT NULL, -- the hour's rows of records.SUMMARY_DTYPE
    PRIMARY KEY (source, hour_ms)
);

CREATE TABLE shares (
    source TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    interval_ms INTEGER NOT NULL,
    active REAL NOT NULL,
    PRIMARY KEY (source, start_ms)
) WITHOUT ROWID;

-- What has changed since the monitors last looked.
CREATE TABLE stale (
    topic TEXT NOT NULL,
    name TEXT NOT NULL,
    since_ms INTEGER NOT NULL,
    PRIMARY KEY (topic, name)
) WITHOUT ROWID;

-- Small documents, such as fitted models and prices, as JSON.
CREATE TABLE documents (
    name TEXT PRIMARY KEY,
    json TEXT NOT NULL
);

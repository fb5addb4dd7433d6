-- What a trained model made of each hour of a source's raw samples.
CREATE TABLE labelled_hours (
    source TEXT NOT NULL,
    hour_ms INTEGER NOT NULL,
    mark TEXT NOT NULL, -- of the hour's summaries at the time, which change as samples arrive
    done_ms INTEGER NOT NULL,
    model TEXT NOT NULL, -- its fingerprint
    bouts BLOB NOT NULL, -- store.labels.Bout, as a MessagePack list
    PRIMARY KEY (source, hour_ms)
) WITHOUT ROWID;

CREATE TABLE labels (label TEXT PRIMARY KEY) WITHOUT ROWID;

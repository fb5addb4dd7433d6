-- The wire format that a node speaks, if known. Every node enrolled so far was flashed with 1.
ALTER TABLE nodes ADD COLUMN wire INTEGER;
UPDATE nodes SET wire = 1;

-- Which compiled code its board runs.
ALTER TABLE nodes ADD COLUMN mpy INTEGER;

-- How far apart its visits are, as it was last told.
ALTER TABLE nodes ADD COLUMN visit_ms INTEGER NOT NULL DEFAULT 900000;

CREATE TABLE firmware_images (
    version TEXT NOT NULL,
    mpy INTEGER NOT NULL,
    image BLOB NOT NULL,
    PRIMARY KEY (version, mpy)
);

-- The update that each node was last asked to take: store.updates.
CREATE TABLE node_updates (
    node TEXT PRIMARY KEY REFERENCES nodes (id) ON DELETE CASCADE,
    version TEXT NOT NULL,
    mpy INTEGER NOT NULL,
    role TEXT NOT NULL,
    needs_data INTEGER NOT NULL,
    state TEXT NOT NULL,
    percent INTEGER NOT NULL,
    setbacks INTEGER NOT NULL,
    changed_ms INTEGER NOT NULL,
    replaces TEXT
);
CREATE INDEX node_updates_by_kind ON node_updates (version, mpy, role, state);

-- The wire format that a node speaks, if known. Every node enrolled so far was flashed with 1.
ALTER TABLE nodes ADD COLUMN wire INTEGER;
UPDATE nodes SET wire = 1;

-- How far apart its visits are, as it was last told.
ALTER TABLE nodes ADD COLUMN visit_ms INTEGER NOT NULL DEFAULT 900000;

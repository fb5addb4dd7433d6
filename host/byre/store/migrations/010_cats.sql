-- A setting by hand says how many were home, of how many cats. NULL: not known.
ALTER TABLE presence_by_hand ADD COLUMN home INTEGER;
ALTER TABLE presence_by_hand ADD COLUMN cats INTEGER NOT NULL DEFAULT 1;
UPDATE presence_by_hand SET home = CASE state WHEN 'in' THEN 1 WHEN 'out' THEN 0 END;
ALTER TABLE presence_by_hand DROP COLUMN state;

-- Flaps that were removed, so that the days that they watched stay watched.
CREATE TABLE retired_flaps (
    flap TEXT NOT NULL,
    enrolled_ms INTEGER NOT NULL,
    heard_ms INTEGER NOT NULL,
    PRIMARY KEY (flap, enrolled_ms)
) WITHOUT ROWID;

INSERT INTO retired_flaps (flap, enrolled_ms, heard_ms)
SELECT flap, min(start_ms), max(end_ms) FROM patterns
WHERE flap IN (SELECT node FROM timelines EXCEPT SELECT id FROM nodes) GROUP BY flap;

-- The host listens on the network only while some node uses Wi-Fi.
ALTER TABLE nodes ADD COLUMN wifi INTEGER NOT NULL DEFAULT 0;

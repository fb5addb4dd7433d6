CREATE TABLE patterns (
    flap TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    runs TEXT NOT NULL, -- JSON: [state, duration_ms] pairs, as the reeds are wired
    closed INTEGER NOT NULL,
    seen_ms INTEGER, -- when the monitor first saw these runs
    judged INTEGER NOT NULL DEFAULT 0, -- its verdicts are final
    features TEXT, -- JSON: what self-training needs of it
    PRIMARY KEY (flap, start_ms)
) WITHOUT ROWID;

CREATE INDEX patterns_by_time ON patterns (start_ms);

CREATE INDEX patterns_to_judge ON patterns (start_ms) WHERE NOT judged;

-- The columns are the fields of flap.passages.Passage.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    flap TEXT NOT NULL,
    pattern_ms INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    decoded TEXT NOT NULL,
    confidence REAL NOT NULL,
    side TEXT,
    cause TEXT NOT NULL,
    hesitation_ms INTEGER,
    final INTEGER NOT NULL,
    corrected TEXT
);

CREATE INDEX passages_by_time ON passages (time_ms);

CREATE INDEX passages_by_pattern ON passages (flap, pattern_ms);

CREATE INDEX passages_stuck ON passages (flap, end_ms) WHERE cause = 'stuck';

CREATE TABLE passage_changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    passage TEXT NOT NULL, -- JSON
    was TEXT
);

CREATE TABLE presence_by_hand (
    time_ms INTEGER PRIMARY KEY,
    state TEXT NOT NULL
);

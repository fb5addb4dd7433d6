-- Each row is in force until the next. It holds no secret.
CREATE TABLE settings_history (
    id INTEGER PRIMARY KEY,
    since_ms INTEGER NOT NULL,
    json TEXT NOT NULL -- settings.sections.Settings
);

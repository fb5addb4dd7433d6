"""A simulated barn and flap, with history, feeding the real daemon."""

"""The herd book at work: entries, tags on sows, a sow's status, scores and reports."""

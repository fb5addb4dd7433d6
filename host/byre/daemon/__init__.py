"""The long-running host: links, monitors, messages and pages in one process."""

"""From a sow's records to findings."""

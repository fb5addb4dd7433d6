"""Simulated nodes against the real host, with faults, and an audit of what was stored."""

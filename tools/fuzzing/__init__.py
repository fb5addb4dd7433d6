"""Mutates sound input, and fails on a crash, a hang or growing memory."""

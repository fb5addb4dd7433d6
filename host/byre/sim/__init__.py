"""Simulated animals, flaps and nodes."""

"""Kinds of alarm, their life cycle and their wording."""

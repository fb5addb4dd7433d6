"""Runs the findings over stored data, and keeps the alarm log in step with them."""

"""Messages to people, from a stored outbox."""

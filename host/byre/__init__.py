"""An open animal monitor."""

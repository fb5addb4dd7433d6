"""Dynamic linear models, filter banks and control charts. Knows no animals."""

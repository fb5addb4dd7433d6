"""Features, training and classifying of activity. It knows no species."""

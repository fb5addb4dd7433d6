"""Each topic's pages, and the calls of the API that they and scripts use."""

"""All SQL. Each module holds the queries of one topic."""

"""Jobs in the database: submitted, queued, followed and ended."""

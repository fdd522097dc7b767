"""From a user's table to clean columns."""

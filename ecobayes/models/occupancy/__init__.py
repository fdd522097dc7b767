"""Occupancy: one season, several seasons, or a community."""

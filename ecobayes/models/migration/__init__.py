"""Migration timing and seasonal ranges from animal tracks."""

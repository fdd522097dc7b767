"""What every model shares. Nothing here knows any model."""

"""What occupancy and survival share: a presence that is hidden, and detected imperfectly."""

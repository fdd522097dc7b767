"""Calls from R, through reticulate."""

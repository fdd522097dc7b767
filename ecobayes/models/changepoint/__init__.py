"""Trends with a break, in one series or a network of sites."""

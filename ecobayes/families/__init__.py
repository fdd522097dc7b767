"""Likelihoods and links."""

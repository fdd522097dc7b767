"""Survival of marked animals, after Cormack, Jolly and Seber."""

"""Rates for many units, each shrunk towards its population as far as the data allow."""

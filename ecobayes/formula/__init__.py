"""R-style formulas, for every model that takes one."""

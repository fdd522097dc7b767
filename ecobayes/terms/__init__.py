"""The terms of a linear predictor."""

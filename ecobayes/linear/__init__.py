"""The sampler's coordinates for one linear predictor."""

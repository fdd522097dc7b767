"""From a model to checked draws."""

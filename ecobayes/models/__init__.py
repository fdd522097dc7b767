"""One folder for each model. Models import `core`, never each other."""

"""Generalised linear mixed models from an lme4-style formula."""

"""Machine code that a new process can load without building its graph.

All use of PyTensor's and numba's internals is here, under the bounds in pyproject.toml.
"""

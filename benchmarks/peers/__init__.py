"""The jobs of `speed.py`, and one program for each tool."""

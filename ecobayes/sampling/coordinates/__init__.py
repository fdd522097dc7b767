"""One fast way to sample any list of predictors.

The effects are moved to coordinates in which they are nearly independent standard normals, whatever
their SDs and however much data they hold. Any such map gives the same posterior, and a good one
makes it quick. Terms are data, so the code is compiled once, and each likelihood once.
"""

"""A fit, and all that is made from one."""

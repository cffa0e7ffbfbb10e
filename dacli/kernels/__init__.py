"""Maths that methods share. The same torch code runs on the CPU and on a GPU."""

"""Composed programs: graphs of steps that are drawn from a seed.

Every program is defined for every input: gathers wrap their indices, and integers are divided and
shifted only by constants. A new weight in `drawing.py` would change the program behind every
released id, so new steps need ids of their own.
"""

"""Graphs of steps, made from ids, from a suite's grids or from a seed, and their inputs.

An id (`ids`) names a `kernel`, which is a `chain` of steps, or a `composed` program. Either becomes
a `graph`, which is written as MLIR. `selection` lists the ids of a suite, and `explore` draws more.
"""

"""Makes a failing case small while it keeps its symptom.

A kernel is shrunk through its parameters, so that the result has an id. Everything else is shrunk
by editing its IR. Both use the loop in `loop.py`.
"""

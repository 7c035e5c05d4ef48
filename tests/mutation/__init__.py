"""Plants faults in real compiles, and counts those that are found. See docs/mutants.md."""

"""Makes a failing case small while it keeps its symptom. See docs/shrinking.md."""

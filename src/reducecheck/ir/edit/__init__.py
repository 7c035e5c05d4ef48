"""Edits that make a function smaller. They only propose: a candidate may not even be valid."""

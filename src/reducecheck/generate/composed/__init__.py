"""Composed programs: random graphs of a few ops through a reduction. See docs/programs.md."""

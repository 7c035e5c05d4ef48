"""Composed programs: graphs of steps that are drawn from a seed. See docs/programs.md."""

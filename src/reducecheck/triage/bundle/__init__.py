"""Writes, reads and replays the reproducer folder of a finding. See docs/formats.md."""

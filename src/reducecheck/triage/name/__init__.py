"""Recognises the failures whose fault is already known."""

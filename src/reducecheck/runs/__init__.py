"""Whole runs, from what was asked to a report: sweep, check, merge and the end of a night."""

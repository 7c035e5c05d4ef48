"""Finds the release, commit or cherry-pick that changed a test, all with one search."""

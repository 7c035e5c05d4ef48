"""Finds the dispatch, op and elements at which a model goes wrong. See docs/models.md."""

"""Stores a report and renders it as terminal text, JUnit, Markdown and HTML."""

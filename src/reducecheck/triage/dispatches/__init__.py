"""Judges a model one dispatch at a time, on what each dispatch really got. See docs/models.md."""

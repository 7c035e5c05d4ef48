"""One result model, and its forms: JSON, terminal, JUnit, Markdown, HTML."""

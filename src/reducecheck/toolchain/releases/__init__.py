"""The published releases of IREE: their order, where they are listed, and their installation."""

"""Orders, lists and installs the published releases of IREE."""

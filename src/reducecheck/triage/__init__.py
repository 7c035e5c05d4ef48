"""From failures to findings: grouping, known failures, shrinking and bundles."""

"""From failures to findings: grouping, shrinking, bundles, a user's own MLIR."""

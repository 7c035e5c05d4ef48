"""Groups the failures that share a cause, and describes each group as a finding."""

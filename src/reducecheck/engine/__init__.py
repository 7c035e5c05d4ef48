"""Programs and inputs in, verdicts out: batches, workers and the journal."""

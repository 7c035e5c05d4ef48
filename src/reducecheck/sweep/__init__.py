"""Batches and workers: kernels in, results out."""

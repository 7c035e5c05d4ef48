"""From the grids of a suite to kernels: every combination, or few that have every pair."""

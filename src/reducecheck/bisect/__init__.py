"""One pure search, fed by releases, commits and cherry-picks."""

"""Work out, without running it, which commands a shell line runs and what its exit code proves."""

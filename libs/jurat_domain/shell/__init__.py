"""What a shell line runs, and what its exit code says about that. Nothing here runs anything."""

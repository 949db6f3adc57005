"""What an agent changed in its workspace, and whether that includes the tests that `after` runs."""

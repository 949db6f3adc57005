"""The `jurat` command, and the embedded stack that it starts."""

"""Holds the commands. Each public function is a command (`list_` is `list`), and may return an exit code."""

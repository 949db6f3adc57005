"""Holds the commands. Each public function is one (`list_` is `list`), and may return its exit code."""

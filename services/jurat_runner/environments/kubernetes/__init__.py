"""Runs each attempt's container in a pod of its own."""

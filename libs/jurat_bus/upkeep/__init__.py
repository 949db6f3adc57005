"""Provisions, inspects, backs up and restores the bus."""

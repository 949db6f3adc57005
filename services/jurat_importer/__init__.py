"""Handles events from other systems."""

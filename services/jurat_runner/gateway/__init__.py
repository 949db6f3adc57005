"""Passes a program's model calls on to the operator's endpoints, and builds its record from what passes."""

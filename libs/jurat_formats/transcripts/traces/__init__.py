"""Traces. `otlp.py` and `langfuse.py` make spans of their exports, and `story.py` makes a run of each trace."""

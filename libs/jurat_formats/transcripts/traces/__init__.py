"""Reads traces. `otlp.py` and `langfuse.py` parse spans, and `timeline.py` makes a run of each trace."""

"""The tools of a model agent."""

"""Calls models, with retries, rate limits, structured output and cost."""

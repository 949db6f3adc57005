"""All that knows models: one call, with retries, rate limits, structured output and cost."""

"""`jurat executions compare`."""

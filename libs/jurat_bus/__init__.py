"""All that knows NATS: the log, its subjects, the worker loop and the service shell."""

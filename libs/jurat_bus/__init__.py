"""Talks to NATS: the event log, its subjects and queues, and the loops that services run."""

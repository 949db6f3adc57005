"""Reports health, metrics and traces. Prometheus and OpenTelemetry are imported only if configured."""

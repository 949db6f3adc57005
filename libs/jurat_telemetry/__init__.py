"""Reports health, metrics and traces. Their libraries load only when switched on."""

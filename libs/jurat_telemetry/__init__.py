"""Health, metrics and traces. Until one is switched on, its library is not loaded and its calls do nothing."""

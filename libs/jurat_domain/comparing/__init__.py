"""Whether one execution went better than another."""

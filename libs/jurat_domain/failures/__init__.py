"""Group failed runs into kinds."""

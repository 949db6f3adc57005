"""A module for each page or group of pages. Each has a `router`."""

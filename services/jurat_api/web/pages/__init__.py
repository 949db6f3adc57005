"""The web app's pages. Each module has a `router`."""

"""The API's endpoints. Each module has a `router`."""

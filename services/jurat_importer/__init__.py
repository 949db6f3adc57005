"""Takes in what other systems publish."""

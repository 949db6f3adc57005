"""Help with writing tests: importing them, having a model draft them, and hints on them."""

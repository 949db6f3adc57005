"""What operators do with the bus: prepare it, look into it, back it up and restore it."""

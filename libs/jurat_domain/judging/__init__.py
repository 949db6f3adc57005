"""What a judge's reply is worth: its evidence, the ruling on it, and how well it agrees with people."""

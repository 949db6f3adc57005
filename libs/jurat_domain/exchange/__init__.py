"""What passes between Jurat and other systems."""

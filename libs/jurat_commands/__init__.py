"""Read the log, decide, append: each command once, whichever door it comes through."""

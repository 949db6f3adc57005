"""Makes a pytest test of each scenario and agent of a project file."""

"""Reading issues and publishing findings."""

"""Commands and display."""

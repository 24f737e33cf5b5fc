"""The only code that knows every stage."""

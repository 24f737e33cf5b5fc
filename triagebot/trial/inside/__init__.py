"""The code that runs inside the sandbox, on the build's own Python. Standard library only."""

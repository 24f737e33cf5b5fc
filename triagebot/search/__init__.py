"""Which build next, and when to stop. Pure."""

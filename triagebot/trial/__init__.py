"""One run of a repro: the sandbox, the harness inside it, and the judge."""

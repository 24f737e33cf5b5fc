"""Issue text to repros. Pure: no network, and it runs nothing."""

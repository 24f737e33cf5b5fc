"""Bug report in; repro, first bad build and pull request out."""

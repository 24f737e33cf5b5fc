"""From two builds to the pull request."""

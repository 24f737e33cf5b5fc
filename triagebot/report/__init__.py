"""A finding as Markdown and labels. Pure."""

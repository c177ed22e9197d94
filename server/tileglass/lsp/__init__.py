"""The language server's front end; the only layer that knows pygls."""

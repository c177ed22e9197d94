"""Documents, settings and trust. Merges the source lane and the build lane."""

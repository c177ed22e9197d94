"""IR as plain data: listings, source maps, excerpts and the model."""

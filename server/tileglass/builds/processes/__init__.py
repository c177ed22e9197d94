"""The processes that builds and runs take place in, and the interpreters that they start."""

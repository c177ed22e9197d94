"""One module per compiler, each with `warm_up() -> str` and `run(job, channel)`."""

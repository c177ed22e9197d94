"""Where the `tileglass` command starts."""

from __future__ import annotations

import atexit
import gc
import sys


def start() -> None:
    """Runs the command. An editor's call has nothing to parse, and so does not wait for click to load."""
    # Python would free every syntax tree before it exits, which took a quarter of a large check.
    atexit.register(gc.freeze)
    if sys.argv[1:] == ["serve"]:
        from tileglass.lsp.server import serve

        serve()
    else:
        from tileglass.cli.main import main

        main()

"""Starts a worker: `python launch.py DRIVER`.

The interpreter is the user's and does not have tileglass. This folder is loaded as a package of
another name, and is taken off the path so that nothing in it can shadow `triton` or `mlir`.
"""

import importlib
import importlib.util
import os
import sys

if __name__ == "__main__":
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("tileglass needs Python 3.10 or newer to build")
    spec = importlib.util.spec_from_file_location(
        "tileglass_worker", os.path.join(folder, "__init__.py"), submodule_search_locations=[folder]
    )
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("tileglass_worker.loop").serve(sys.argv[1])

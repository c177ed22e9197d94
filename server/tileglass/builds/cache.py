"""Results on disk, which outlive the process. The cache is disposable, and never a reason to fail."""

from __future__ import annotations

import hashlib
import logging
import shutil
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

import tileglass
from tileglass.builds.processes.interpreters import folder_fingerprint

MOST_BYTES = 512 << 20
_PAGES_IN_MEMORY = 128
_log = logging.getLogger(__name__)


@cache
def _own_code() -> str:
    return folder_fingerprint(Path(tileglass.__file__).parent)


def cache_folder() -> Path:
    """The folder of the user's cache that holds builds and reports."""
    return user_cache_path("tileglass", appauthor=False) / "builds"


class DiskCache:
    """A store of results on disk, which several processes may share.

    `complain` hears of the first failure.
    """

    def __init__(self, complain: Callable[[str], None]) -> None:
        self._complain = complain
        self._has_complained = False

    @cached_property
    def _store(self) -> Any:
        import diskcache

        return diskcache.Cache(
            cache_folder(),
            timeout=0.2,
            size_limit=MOST_BYTES,
            eviction_policy="least-recently-used",
            # By default a process would come to hold 96 MiB of the database, a little more with each build.
            sqlite_mmap_size=0,
            sqlite_cache_size=_PAGES_IN_MEMORY,
        )

    def get(self, key: object) -> Any:
        return self._try(lambda: self._store.get(_digest(key)))

    def put(self, key: object, value: object) -> None:
        self._try(lambda: self._store.set(_digest(key), value))

    def close(self) -> None:
        if store := vars(self).pop("_store", None):
            store.close()

    def _try(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except Exception as error:
            _log.info("cache: %r", error)
            import sqlite3

            from diskcache import Timeout

            is_busy = isinstance(error, Timeout)
            if not is_busy and not self._has_complained:
                self._has_complained = True
                self._complain(f"the cache in {cache_folder()} failed ({error}); builds go on without it")
            if not is_busy and not isinstance(error, OSError | sqlite3.OperationalError):
                # It is corrupt, and starts afresh.
                self.close()
                shutil.rmtree(cache_folder(), ignore_errors=True)
            return None


def _digest(key: object) -> str:
    return hashlib.sha256(repr((_own_code(), key)).encode()).hexdigest()

"""The worker processes: one for each interpreter and driver, for as long as it is of use."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping

from tileglass.base.platforms import why_no_workers
from tileglass.builds.processes import interpreters
from tileglass.builds.processes.worker_process import Unavailable, WorkerProcess
from tileglass.worker.protocol import Report

_SECONDS_TO_START = 120
_SECONDS_FOR_MLIR = 30
_SECONDS_TO_TRUST_FINGERPRINT = 2


class Workers:
    """The pool of worker processes, each started on first use."""

    def __init__(self) -> None:
        self._running: dict[tuple[str, str], tuple[WorkerProcess, list[str | None]]] = {}
        self._fingerprints: dict[tuple[str, str], tuple[float, str | None]] = {}

    def fingerprint(self, python: str, package: str) -> str | None:
        """A digest of a package's files in an interpreter, which may be up to two seconds old."""
        taken, known = self._fingerprints.get((python, package), (None, None))
        if taken is None or time.monotonic() - taken > _SECONDS_TO_TRUST_FINGERPRINT:
            known = interpreters.fingerprint(python, package)
            self._fingerprints[python, package] = time.monotonic(), known
        return known

    def get(self, python: str, driver: str, *packages: str) -> WorkerProcess:
        """The worker of an interpreter and a driver.

        It is started again if one of its `packages` has changed on disk.
        """
        if why := why_no_workers():
            raise Unavailable(why)
        fingerprint = [self.fingerprint(python, package) for package in packages]
        worker, started_with = self._running.get((python, driver), (None, None))
        if worker is None or worker.is_dead or started_with != fingerprint:
            if worker:
                worker.stop()
            worker = WorkerProcess(python, driver, _SECONDS_TO_START)
            self._running[python, driver] = worker, fingerprint
        return worker

    def running(self, python: str, driver: str) -> WorkerProcess | None:
        """The worker of an interpreter and a driver, if one has been started and is alive."""
        worker, _ = self._running.get((python, driver), (None, None))
        return worker if worker and not worker.is_dead else None

    def mlir(self, python: str | None = None) -> WorkerProcess:
        """The worker with MLIR's bindings.

        In our own interpreter it gets only data, and so needs no trust.
        """
        if (python := python or interpreters.own_interpreter("mlir")) is None:
            raise Unavailable(why_no_workers() or "MLIR's Python bindings are not installed with tileglass")
        return self.get(python, "mlir")

    async def ask_mlir(self, job: Mapping[str, object]) -> tuple[str, Report]:
        """The name and version of MLIR, and its report. Does not wait for builds."""
        answer = await self.mlir().run(job, _SECONDS_FOR_MLIR)
        if not answer.report.get("complete"):
            last_words = answer.end["output"].strip().rpartition("\n")[2]
            raise Unavailable(f"MLIR failed: {last_words or answer.end['detail']}")
        return answer.compiler, answer.report

    async def close(self) -> None:
        workers, self._running = [worker for worker, _ in self._running.values()], {}
        await asyncio.gather(*(worker.close() for worker in workers))

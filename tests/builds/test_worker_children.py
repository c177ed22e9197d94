"""The children of a worker: one for each job, and a spare that it forks ahead of the next."""

import contextlib
import json
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.command import write
from tests.support.lsp_client import PATIENCE
from tileglass.builds.jobs import kernel_job
from tileglass.builds.processes.worker_process import worker_command
from tileglass.cli.places import open_kernels
from tileglass.config.context import Context
from tileglass.config.settings import Settings
from tileglass.dsls.stages import KEPT_STAGES
from tileglass.launches.results import Depth
from tileglass.worker.protocol import EVALUABLE

KERNEL = """
    @triton.constexpr_function
    def size():
        exec("import os, sys, time\\n{}")
        return 256

    # tileglass: p=*fp32
    @triton.jit
    def kernel(p):
        tl.store(p, tl.sum(tl.load(p + tl.arange(0, size()))))
"""


def job_for(folder, code="pass"):
    settings = Settings(("sm_90",), sys.executable, trusted=True)
    file = open_kernels(write(folder / "k.py", KERNEL.format(code)), settings)
    builds = file.plan(
        file.snapshot.entries[0], Context(settings, None), Depth.GPU, (*KEPT_STAGES, EVALUABLE)
    )
    return kernel_job(builds.plan, builds.slots[0].specialization, builds.order)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Worker:
    def __init__(self, process):
        self.process = process
        assert "compiler" in self.receive()

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def children(self):
        return psutil.Process(self.process.pid).children()

    def start(self, job):
        self.send(id=0, job=job, seconds=PATIENCE)
        return self.receive()["pid"]

    def finish(self):
        messages = [self.receive()]
        while "end" not in messages[-1]:
            messages.append(self.receive())
        return messages

    def spare(self):
        until(lambda: not self.children())
        self.send(spare=True)
        return until(self.children)[0]

    def start_in_spare(self, job):
        """A job that comes while the spare is still warming up goes to another child, and is tried again."""
        spare = self.spare()
        while self.start(job) != spare.pid:
            self.send(id=0, cancel=True)
            self.finish()
            until(lambda: self.children() == [spare])
        return spare


@pytest.fixture
def worker(tmp_path_factory):
    command, folder = worker_command(sys.executable, "triton"), tmp_path_factory.mktemp("worker")
    with subprocess.Popen(command, stdin=-1, stdout=-1, cwd=folder, text=True) as process:
        yield Worker(process)


def test_a_spare_reports_the_same_as_a_fresh_fork_whatever_was_built_before(worker, tmp_path):
    job = job_for(tmp_path, "print(os.listdir('.').count('kernel.cubin'), hasattr(sys, 'left_behind'))")
    worker.start(job)
    fresh = worker.finish()
    assert any("resources" in each.get("report", {}) for each in fresh)
    assert fresh[-1]["end"]["output"].startswith("0 False")
    worker.start_in_spare(job_for(tmp_path, "sys.left_behind = 1"))
    worker.finish()
    worker.start_in_spare(job)
    assert worker.finish() == fresh


def test_a_job_in_a_spare_can_be_cancelled_and_a_dead_spare_costs_no_job(worker, tmp_path):
    worker.start_in_spare(job_for(tmp_path, "time.sleep(3600)"))
    worker.send(id=0, cancel=True)
    assert worker.finish()[-1]["end"]["detail"] == "SIGKILL"
    worker.spare().kill()
    until(lambda: not worker.children())
    worker.start(job_for(tmp_path))
    assert worker.finish()[-1]["end"]["detail"] == "status 0"


def test_a_spare_does_not_outlive_a_killed_worker(worker):
    spare = worker.spare()
    worker.process.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        until(lambda: spare.status() == psutil.STATUS_ZOMBIE)


def test_an_editor_has_one_spare_once_its_builds_are_done(start, tmp_path):
    client = start()
    client.built(client.open(write(tmp_path / "k.py", KERNEL.format("pass"))))
    (process,) = (
        each for each in psutil.Process(client.process.pid).children() if "triton" in each.cmdline()
    )

    def is_waiting(child):
        """A child that has a job is in a folder of its own."""
        try:
            return child.cwd() == process.cwd()
        except psutil.Error:
            return False

    until(lambda: [is_waiting(child) for child in process.children()] == [True])


def test_a_job_may_have_the_id_of_one_that_has_just_ended(worker):
    for _ in range(20):
        worker.start({"verify": ["module {}"]})
        assert worker.finish()[-1]["end"]["detail"] == "status 0"

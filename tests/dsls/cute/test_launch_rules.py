import textwrap

import pytest

from tests.support.command import check, write
from tests.support.environments import cute_python
from tests.support.fixtures import findings
from tileglass.dsls.registry import RULES

SYNC = "    cute.arch.sync_threads()\n"


def codes(body="pass", launch="self.kernel(x).launch(grid=(1, 1, 1), block=(128, 1, 1))"):
    source = f"""import cutlass
import cutlass.cute as cute

THREADS = 32 * 64


class Sum:
    @cute.kernel
    def kernel(self, x: cute.Tensor):
        thread, _, _ = cute.arch.thread_idx()
        block, _, _ = cute.arch.block_idx()
{textwrap.indent(body, " " * 8)}

    @cute.jit
    def publish(self):
        cute.arch.barrier()

    @cute.jit
    def __call__(self, x: cute.Tensor):
{textwrap.indent(launch, " " * 8)}
"""
    return [finding.code for finding in findings(source)]


@pytest.mark.parametrize(
    ("launch", "expected"),
    [
        ("self.kernel(x)", ["kernel-not-launched"]),
        ("bound = self.kernel(x)", ["kernel-not-launched"]),
        ("bound = self.kernel(x)\nbound.launch(grid=(1, 1, 1), block=(32, 1, 1))", []),
        ("self.kernel(x)(grid=[1, 1, 1], block=[THREADS, 1, 1])", ["block-too-large"]),
        ("self.kernel(x).launch(grid=(1, 1, 1), block=(1, 1, 128))", ["block-too-large"]),
        ("self.kernel(x).launch(grid=(4096, 1, 1), block=(self.threads, 32, 1))", []),
        ("tile = 64, 32\nk = self.kernel(x)\nk.launch(block=(tile[0], tile[1], 1))", ["block-too-large"]),
        ("cute.compile(self.kernel, x)", ["compile-of-kernel"]),
    ],
)
def test_a_launch_is_judged_by_its_text(launch, expected):
    assert codes(launch=launch) == expected


@pytest.mark.parametrize(
    ("body", "is_divergent"),
    [
        (f"if thread % 32 == 0:\n{SYNC}", True),
        (f"if thread < 64:\n{SYNC}", True),
        (f"if block * 128 + thread < x.shape[0]:\n{SYNC}", True),
        (f"if cute.arch.make_warp_uniform(cute.arch.warp_idx()) == 0:\n{SYNC}", True),
        (f"with cute.arch.elect_one():\n{SYNC}", True),
        ("if thread == 0:\n    self.publish()", True),
        ("if thread == 0:\n    self.publish()\nelse:\n    self.publish()", False),
        (f"for i in range(thread, x.shape[0], 128):\n{SYNC}", True),
        (f"for i in range(thread, 256, 128):\n{SYNC}", False),
        (f"for i in range(block, x.shape[0], 128):\n{SYNC}", False),
        (f"if thread < 128:\n{SYNC}", False),
        (f"if block == 0:\n{SYNC}", False),
        (f"if thread // self.threads_per_row < x.shape[0]:\n{SYNC}", False),
        (f"if thread < 64:\n{SYNC}else:\n{SYNC}", False),
        ("if thread < 64:\n    cute.arch.barrier(barrier_id=1, number_of_threads=64)", False),
    ],
)
def test_a_barrier_is_divergent_if_its_test_is_known_to_split_the_block(body, is_divergent):
    assert codes(body) == (["divergent-barrier"] if is_divergent else [])


def test_a_block_of_one_thread_cannot_be_split():
    assert codes(f"if thread == 0:\n{SYNC}", "self.kernel(x).launch(grid=(9, 1, 1), block=(1, 1, 1))") == []


def test_a_block_that_is_too_large_makes_one_finding_with_a_build_too(tmp_path):
    wrong = RULES["block-too-large"].explanation.split("```")[1].removeprefix("python\n")
    path = write(tmp_path / "k.py", wrong, header="")

    def found(*options):
        report = check(path, "--python", cute_python(), *options, depth="gpu")
        return [each["code"] for each in report["diagnostics"] if each["code"].endswith(("large", "threads"))]

    assert found() == ["block-too-large"]
    assert found("--ignore", "block-too-large") == ["too-many-threads"]

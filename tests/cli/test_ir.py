import pytest

from tests.support.command import run, write
from tests.support.environments import EXAMPLES


def ir(*arguments):
    return run("ir", *arguments, "--target", "sm_90", cwd=EXAMPLES)


def test_a_kernel_is_printed_with_where_it_came_from():
    heading, *lines = ir("matmul.py").stdout.splitlines()
    assert heading.startswith("// matmul, ttir: Triton 3.") and "tt.func public @matmul" in lines[1]


def test_a_regions_line_gives_the_region_and_its_yields():
    printed = ir("matmul.py:14").stdout
    assert "yields `acc: f32[128, 128]`" in printed and "tt.dot" in printed and "tt.store" not in printed
    assert "decided at compile time" in ir("matmul.py:18").stdout


def test_ptodsl_gives_the_model():
    region, line, whole = (ir(f"ptodsl_rebind.py{place}") for place in (":9", ":8", ""))
    assert all(done.returncode == 0 and done.stdout.startswith("// model") for done in (region, line, whole))
    assert "What was meant" in region.stdout and "func.func @clamp_below" in whole.stdout
    assert line.stdout.splitlines()[1:] == ["%x = arith.constant 0 : i32"]


def test_a_kernel_that_does_not_compile_gives_the_model_and_its_faults():
    done = ir("triton_store.py:10")
    assert done.returncode == 1 and done.stdout.startswith("// model") and "store-not-carried" in done.stderr
    assert ir("triton_store.py", "--stage", "ptx").stdout == ""


def test_one_of_several_kernels(tmp_path):
    path = write(tmp_path / "k.py", "".join(f"@triton.jit\ndef {n}(p):\n    tl.store(p, 1)\n" for n in "ab"))
    printed = ir(path, "--kernel", "b").stdout
    assert "@b(" in printed and "@a(" not in printed


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["missing.py"], "no file"),
        (["matmul.py:2"], "not in a kernel"),
        (["matmul.py", "--kernel", "other"], "it has matmul"),
        (["matmul.py", "--stage", "amdgcn"], "choose an AMD GPU"),
    ],
)
def test_a_wrong_call_names_the_cause(arguments, says):
    done = ir(*arguments)
    assert done.returncode == 2 and says in done.stderr

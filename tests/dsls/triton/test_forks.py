"""Code for a fork of Triton is not held to the limits of Triton itself."""

import pytest

from tests.support.command import check, faults
from tests.support.fixtures import findings, triton

ODD_BLOCK = "tl.store(out + tl.arange(0, 192), 0.0)\n"
CANN = "from triton.language.extra.cann.extension import insert_slice\n"


@pytest.mark.parametrize(
    ("imports", "is_found"),
    [
        (CANN, False),
        ("from triton.language.extra import mlu as device\n", False),
        ("import torch_npu\n", False),
        ("from triton.language.extra import libdevice\n", True),
        ("import triton.language.extra.cuda.libdevice\n", True),
        ("try:\n    import torch_npu\nexcept ImportError:\n    pass\n", True),
    ],
)
def test_a_file_that_needs_a_fork_may_have_blocks_of_any_size(imports, is_found):
    assert bool(findings(triton(ODD_BLOCK, imports))) == is_found


def test_a_package_that_needs_a_fork_speaks_for_its_files_in_builds_too(tmp_path):
    (tmp_path / "pyproject.toml").write_text("")
    (package := tmp_path / "ops").mkdir()
    (package / "rope.py").write_text(CANN)
    (package / "odd.py").write_text(triton(f"tl.program_id(0)\n{ODD_BLOCK}"))

    (package / "__init__.py").write_text("if has_npu():\n    from . import rope\n")
    assert [each["code"] for each in faults(check(package / "odd.py", depth="ir"))] == ["invalid-block-size"]

    (package / "__init__.py").write_text("from ops.rope import insert_slice\n")
    report = check(package / "odd.py", depth="ir")
    (build,) = report["kernels"][0]["builds"]
    assert faults(report) == [] and build["status"] == "undetermined"
    assert "`triton.language.extra.cann`" in build["reason"]

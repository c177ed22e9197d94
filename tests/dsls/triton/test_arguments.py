import json
import subprocess

import pytest

from tests.support.command import check, faults, line_of, only_build, write
from tests.support.environments import EXAMPLES

SCALE = """
    def scale(x_ptr, out_ptr, n, stride, BLOCK: tl.constexpr):
        cols = tl.arange(0, BLOCK)
        tl.store(out_ptr + cols, tl.load(x_ptr + cols * stride, mask=cols < n) * 2)
"""


def scale(path, above="", below=""):
    return write(path / "k.py", f"{above}\n    @triton.jit{SCALE}\n{below}")


def test_a_launch_gives_types_sizes_and_options(tmp_path):
    launch = """
    import torch

    def settings(n):
        return triton.next_power_of_2(n), 8 if n > 512 else 2

    def launch(x):
        block, warps = settings(x.shape[1])
        out = torch.empty_like(x, dtype=torch.float32)
        scale[(1,)](x, out, x.size(1), x.stride(1), block, num_warps=warps)

    def main():
        launch(torch.randn((4, 1000), dtype=torch.bfloat16, device="cuda"))
    """
    build = only_build(check(scale(tmp_path, below=launch)))
    assert build["arguments"] == {"x_ptr": "*bf16", "out_ptr": "*fp32", "n": 1000, "stride": 1, "BLOCK": 1024}
    assert (build["options"], build["guessed"]) == ({"num_warps": 8}, [])


def test_with_no_evidence_every_argument_is_a_guess(tmp_path):
    build = only_build(check(scale(tmp_path)))
    assert build["status"] == "ok"
    assert build["guessed"] == ["x_ptr", "out_ptr", "n", "stride", "BLOCK"]
    assert build["arguments"]["x_ptr"] == build["arguments"]["out_ptr"] == "*fp32"


@pytest.mark.parametrize("length", ["ROWS * COLS", "AREA"])
def test_the_sides_of_a_flat_tile_are_guessed_to_make_one_usual_block(tmp_path, length):
    kernel = f"""
    @triton.jit
    def fill(out_ptr, ROWS: tl.constexpr, COLS: tl.constexpr):
        AREA: tl.constexpr = ROWS * COLS
        tl.store(out_ptr + tl.arange(0, {length}), 1.0)
    """
    arguments = only_build(check(write(tmp_path / "k.py", kernel)))["arguments"]
    assert arguments["ROWS"] * arguments["COLS"] == 1024


def test_each_pin_is_a_build(tmp_path):
    pins = "    # tileglass: x_ptr=*bf16, BLOCK=128, n=i64\n    # tileglass: BLOCK=4096, num_warps=2"
    first, second = check(scale(tmp_path, above=pins))["kernels"][0]["builds"]
    assert [first["arguments"][name] for name in ("x_ptr", "BLOCK", "n")] == ["*bf16", 128, "i64"]
    assert first["guessed"] == ["out_ptr", "stride"]
    assert second["options"] == {"num_warps": 2} and second["registers"] > first["registers"]


@pytest.mark.parametrize(
    ("pin", "says"),
    [("BLOK=1", "did you mean `BLOCK`"), ("BLOCK", "name=value"), ("n=open('f')", "not a literal")],
)
def test_a_bad_pin_is_reported_on_its_line(tmp_path, pin, says):
    path = scale(tmp_path, above=f"    # tileglass: {pin}")
    report = check(path)
    (finding,) = report["diagnostics"]
    assert (finding["code"], finding["line"]) == ("invalid-pin", line_of(path, "tileglass:"))
    assert says in finding["message"] and only_build(report)["status"] == "undetermined"


def test_autotune_configurations_and_heuristics(tmp_path):
    tuner = """
    @triton.autotune([triton.Config({"BLOCK": b}, num_warps=b // 64) for b in (128, 256)], key=["n"])
    @triton.heuristics({"stride": lambda args: args["BLOCK"] // 128})"""
    path = scale(tmp_path, above=tuner)
    assert only_build(check(path))["arguments"]["BLOCK"] == 128
    builds = check(path, "--all-configs")["kernels"][0]["builds"]
    seen = [(b["arguments"]["BLOCK"], b["arguments"]["stride"], b["options"]["num_warps"]) for b in builds]
    assert seen == [(128, 1, 2), (256, 2, 4)]


DIRECT = """
import json, re, subprocess, sys, pathlib, triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from kernel import matmul
signature = dict(a_ptr="*fp16", b_ptr="*fp16", c_ptr="*fp16", size="i32")
constants = dict(RELU=True, TILE=128, DEPTH=64)
signature.update(dict.fromkeys(constants, "constexpr"))
hints = {(i,): [["tt.divisibility", 16]] for i in range(int(sys.argv[1]))}
source = ASTSource(matmul, signature, constants, hints)
made = triton.compile(source, target=GPUTarget("cuda", 90, 32), options=dict(num_warps=8, num_stages=3))
pathlib.Path("k.cubin").write_bytes(made.asm["cubin"])
tool = pathlib.Path(triton.__file__).parent / "backends/nvidia/bin/cuobjdump"
usage = subprocess.check_output([tool, "-res-usage", "k.cubin"], text=True)
counts = [int(re.search(f"{key}:([0-9]+)", usage)[1]) for key in ("REG", "STACK")]
print(json.dumps([*counts, made.metadata.shared]))
"""


@pytest.mark.parametrize(("size", "aligned"), [(2048, 4), (2047, 3)])
def test_the_numbers_are_those_of_triton_compile(tmp_path, python, monkeypatch, size, aligned):
    source = (EXAMPLES / "matmul.py").read_text()
    (tmp_path / "kernel.py").write_text(source.replace("import torch", ""))
    (tmp_path / "launched.py").write_text(source.replace("c, 2048,", f"c, {size},"))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    direct = json.loads(subprocess.check_output([python, "-c", DIRECT, str(aligned)], cwd=tmp_path))
    build = only_build(check(tmp_path / "launched.py", "--python", python))
    assert [build["registers"], build["spill_bytes"], build["shared_bytes"]] == direct


def test_an_integer_equal_to_one_becomes_a_constant_as_in_a_launch(tmp_path):
    source = """
        @triton.jit{}
        def kernel(out, stride):
            tl.store(out, stride.to(tl.int64))

        def launch(out):
            kernel[(1,)](out, 1)
    """
    report = check(write(tmp_path / "a.py", source.format("")))
    assert "no attribute 'to'" in only_build(report)["reason"]
    (finding,) = faults(report)
    assert finding["code"] == "argument-becomes-constant"
    kept = write(tmp_path / "b.py", source.format('(do_not_specialize=["stride"])'))
    assert only_build(check(kept))["status"] == "ok"


def test_spills_are_told_from_other_uses_of_the_stack(tmp_path):
    source = """
        from triton.language.extra import libdevice

        # tileglass: BLOCK=128
        # tileglass: BLOCK=16384, num_warps=1
        @triton.jit
        def kernel(x_ptr, BLOCK: tl.constexpr):
            x = tl.load(x_ptr + tl.arange(0, BLOCK))
            if BLOCK == 128:
                x = libdevice.sin(x)
            tl.store(x_ptr + tl.arange(0, BLOCK), x / tl.sum(x))
    """
    small, large = check(write(tmp_path / "k.py", source))["kernels"][0]["builds"]
    assert small["spill_bytes"] == 0 < large["spill_bytes"]


def test_amd_needs_no_rocm(python):
    build = only_build(check(EXAMPLES / "matmul.py", "--target", "gfx942", "--python", python))
    assert build["status"] == "ok" and build["registers"] > 0 and build["shared_limit"] == 65536


def test_too_much_shared_memory_is_an_error_unless_it_rests_on_a_guess(tmp_path):
    source = (EXAMPLES / "matmul.py").read_text().replace("num_stages=3", "num_stages=8")
    (tmp_path / "known.py").write_text(source)
    (tmp_path / "guessed.py").write_text(source.replace("dtype=torch.float16", "dtype=choose()"))
    found = [(d["code"], d["severity"]) for d in check(tmp_path)["diagnostics"]]
    assert found == [("out-of-shared-memory", "info"), ("out-of-shared-memory", "error")]

"""The real CuTe DSL, in an environment of its own."""

import pytest

from tests.support.command import check, faults, line_of, only_build, run, write
from tests.support.environments import cute_python

HEADER = """import cuda.bindings.driver as cuda
import cutlass
import cutlass.cute as cute
import torch
from cutlass.cute.runtime import from_dlpack, make_fake_compact_tensor

"""
SOURCE = """
    @cute.kernel
    def total(src: cute.Tensor, dst: cute.Tensor, n: cutlass.Int32):
        tid, _, _ = cute.arch.thread_idx()
        acc = cutlass.Float32(0)
        for i in range(n):
            acc += src[tid + i]
        {line}
        dst[tid] = acc

    @cute.jit
    def launch(src: cute.Tensor, dst: cute.Tensor, n: cutlass.Int32):
        total(src, dst, n).launch(grid=(1, 1, 1), block=(128, 1, 1), smem=4096)

    {host}
"""
COMPILE = (
    "t = make_fake_compact_tensor(cutlass.Float32, (1024,)); cute.compile(launch, t, t, cutlass.Int32(4))"
)
CLASS = """
    class Scale:
        def __init__(self, dtype, width, tiler):
            self.dtype, self.width = dtype, width * tiler[0]

        @cute.jit
        def __call__(self, mX: cute.Tensor, stream: cuda.CUstream = None):
            self.kernel(mX).launch(grid=(1, 1, 1), block=(self.width, 1, 1), stream=stream)

        @cute.kernel
        def kernel(self, mX: cute.Tensor):
            tid, _, _ = cute.arch.thread_idx()
            mX[tid, 0] = (mX[tid, 1] * 2).to(self.dtype)
"""


SEVERAL = """
    @cute.kernel
    def add_bias(x: cute.Tensor):
        static = cute.make_tensor(cute.arch.alloc_smem(cutlass.Float32, 512), cute.make_layout(512))
        tid, _, _ = cute.arch.thread_idx()
        static[tid] = x[tid]
        cute.arch.barrier()
        x[tid] = static[127 - tid]

    @cute.kernel
    def add(x: cute.Tensor, then: cutlass.Constexpr):
        x[0] = then(x[0] + 1)

    @cute.jit
    def mentions_them(x: cute.Tensor, add: cutlass.Constexpr):
        # This is not where add_bias gets its launch.
        add(x).launch(grid=(1, 1, 1), block=(1, 1, 1))

    @cute.jit
    def both(x: cute.Tensor, then: cutlass.Constexpr = lambda value: value):
        add_bias(x).launch(grid=(1, 1, 1), block=(128, 1, 1), smem=100)
        add.set_name_prefix("renamed")
        add(x, then).launch(grid=(1, 1, 1), block=(128, 1, 1))

    cute.compile(both, make_fake_compact_tensor(cutlass.Float32, (128,)))
"""
OLDEST = "4.5.3"
each_version = pytest.mark.parametrize("version", [OLDEST, "4.9.0"])


def source(tmp_path, line="pass", host=COMPILE):
    return write(tmp_path / "k.py", SOURCE.format(line=line, host=host), header=HEADER)


def built(path, *options, version="4.9.0"):
    return check(path, "--python", cute_python(version), *options)


def test_the_files_own_compile_call_gives_real_figures_for_each_nvidia_target(tmp_path):
    report = built(
        source(tmp_path), *(f"--target={name}" for name in ("sm_80", "gfx942")), "--target", "sm_100"
    )
    old, amd, new = report["kernels"][0]["builds"]
    for build in (old, new):
        assert (build["status"], build["compiler"], build["guessed"]) == ("ok", "CuTe DSL 4.9.0", [])
        assert build["registers"] > 0 and (build["spill_bytes"], build["shared_bytes"]) == (0, 4096)
    assert amd["status"] == "undetermined" and faults(report) == []


def test_hover_and_each_stage_lead_back_to_the_source(start, tmp_path):
    client = start({"trusted": True, "python": cute_python()})
    uri = client.open(path := source(tmp_path))
    assert "regs" in client.built(uri)[0]
    hover = client.hover(uri, "for i")
    assert "scf.for" in hover and "iter_args" in hover and "CuTe DSL 4.9.0, sm_90" in hover
    line = line_of(path, "dst[tid]") - 1
    for stage, store in (("source", "store"), ("ptx", "st.global"), ("sass", "STG")):
        view = client.request("tileglass/ir", {"uri": uri, "line": line, "stage": stage})
        pairs = zip(view["text"].split("\n"), view["origins"], strict=False)
        assert any(store in text and line in origins for text, origins in pairs), stage


@each_version
def test_spills_are_reported(tmp_path, version):
    many = "[src[tid + 128 * k] for k in range(400)]"
    line = f"xs = {many}; cute.arch.barrier(); dst[n] = sum(xs); acc = sum([x * dst[n + 1] for x in xs])"
    assert only_build(built(source(tmp_path, line), version=version))["spill_bytes"] > 0


@pytest.mark.parametrize("line", ["cute.arch.nope()", "acc = acc + cutlass.const_expr(n)", "acc = src[0, 0]"])
def test_an_error_stands_on_its_line_once_and_has_no_colour(tmp_path, line):
    path = source(tmp_path, line)
    (found,) = faults(built(path))
    assert found["line"] == line_of(path, line) and "\x1b" not in found["message"]


def test_a_dominance_error_gets_the_use_and_the_definition(tmp_path):
    lines = "box = [[acc]]; keep = box[0].append\n"
    lines += "        if n > 0:\n            keep(acc + 1)\n        acc *= box[0][1]"
    path = source(tmp_path, lines)
    (found,) = faults(built(path, "--ignore", "store-not-carried"))
    assert (found["line"], "dominate" in found["message"]) == (line_of(path, "acc *= box"), True)
    assert [related["line"] for related in found["related"]] == [
        line_of(path, s) for s in ("acc + 1", "compile(")
    ]


def test_a_launcher_alone_is_built_on_guesses_whose_failure_is_no_fault(tmp_path):
    assert only_build(built(source(tmp_path, host="")))["guessed"] == ["src", "dst", "n"]
    report = built(source(tmp_path, "assert src.element_type is cutlass.Int8", host=""))
    assert only_build(report)["status"] == "undetermined" and faults(report) == []


def test_a_class_is_constructed_as_the_source_does(tmp_path):
    host = """
    def main():
        x = from_dlpack(torch.zeros((64, 2), dtype=torch.float16, device="cuda"))
        cute.compile(Scale(cutlass.Float16, 32, (2, 1)), x)
    """
    build = only_build(built(write(tmp_path / "k.py", CLASS + host, header=HEADER)))
    assert build["status"] == "ok" and build["arguments"]["mX"] == "fp16[64, 2]"
    assert build["options"] == {"dtype": "cutlass.Float16", "width": 32, "tiler": [2, 1]}


def test_with_too_little_to_go_on_a_fix_writes_a_pin_to_fill_in(start, tmp_path):
    client = start({"trusted": True, "python": cute_python()})
    uri = client.open(write(tmp_path / "k.py", CLASS, header=HEADER))
    assert "undetermined" in client.built(uri)[0]
    (diagnostic,) = client.diagnostics(uri)
    (action,) = (a for a in client.actions(uri, diagnostic["range"]) if "pin to fill in" in a["title"])
    client.apply(uri, action["edit"]["changes"][uri])
    client.replace(uri, "width=..., tiler=...", "width=32, tiler=(2, 1)")
    client.save(uri)
    assert "regs" in client.built(uri)[0] and "guessed" not in client.built(uri)[0]


def test_without_it_the_status_says_how_to_get_it(tmp_path):
    said = run("check", "--compile", "gpu", source(tmp_path))
    assert said.returncode == 2 and "unavailable" in said.stdout and "nvidia-cutlass-dsl" in said.stdout


def test_too_much_shared_memory_is_told_in_the_compilers_words(tmp_path):
    line = "cutlass.utils.SmemAllocator().allocate_tensor(cutlass.Float32, cute.make_layout(100000))[0] = acc"
    path = source(tmp_path, line, host=COMPILE)
    path.write_text(path.read_text().replace(", smem=4096", ""))
    (found,) = faults(built(path))
    assert "400000 exceeds" in found["message"]


def test_a_stage_that_it_lacks_is_a_wrong_call(tmp_path):
    done = run("ir", source(tmp_path), "--stage", "ttgir")
    assert done.returncode == 2 and "it has source, ptx, sass" in done.stderr


@each_version
def test_each_kernel_of_a_launcher_gets_its_own_static_and_dynamic_shared_memory(tmp_path, version):
    path = write(tmp_path / "k.py", SEVERAL, header=HEADER)
    report = built(path, "--target", "sm_80", "--target", "sm_90", version=version)
    figures = {k["name"]: [(b["shared_bytes"], b["guessed"]) for b in k["builds"]] for k in report["kernels"]}
    assert figures == {"add_bias": [(2148, [])] * 2, "add": [(0, [])] * 2}


@each_version
def test_the_verifiers_reason_is_kept(tmp_path, version):
    line = "atom = cute.make_copy_atom(cute.nvgpu.CopyUniversalOp(), cutlass.Float32, num_bits_per_copy=128)"
    line += (
        "\n        cute.copy(atom, cute.local_tile(src, (4,), (tid,)), cute.local_tile(dst, (4,), (tid,)))"
    )
    path = source(tmp_path, line)
    (found,) = faults(built(path, version=version))
    assert found["line"] == line_of(path, "cute.copy") and "alignment (32 bits)" in found["message"]


def test_a_gpu_that_the_version_lacks_is_no_fault_of_the_kernel(tmp_path):
    report = built(source(tmp_path), "--target", "sm_107", version=OLDEST)
    assert faults(report) == [] and "builds no kernel for sm_107" in only_build(report)["reason"]


def test_a_private_name_that_is_gone_makes_the_compiler_unavailable(tmp_path, monkeypatch):
    removal = "import cutlass.base_dsl.dsl as dsl\ndel dsl.BaseDSL.build_module\n"
    write(tmp_path / "site/sitecustomize.py", removal, header="")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    said = run("doctor", "--python", cute_python(), cwd=tmp_path).stdout
    assert "cannot drive CuTe DSL 4.9.0, which has no `cutlass.cutlass_dsl.CuTeDSL.build_module`" in said


def test_an_array_on_the_stack_is_no_spill(tmp_path):
    line = "table = cute.make_rmem_tensor(64, cutlass.Float32); table.fill(acc); table[n] = src[0]"
    path = source(tmp_path, f'{line}; acc = table[tid]; cute.printf("%f", acc)')
    assert (
        ".local" in run("ir", path, "--stage", "ptx", "--python", cute_python(), "--target", "sm_90").stdout
    )
    assert only_build(built(path))["spill_bytes"] == 0


def test_a_launcher_that_asks_the_gpu_is_no_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    path = source(tmp_path)
    asking = "cutlass.utils.HardwareInfo().get_device_multiprocessor_count()"
    path.write_text(path.read_text().replace("grid=(1,", f"grid=({asking},"))
    report = built(path)
    assert faults(report) == [] and "driver" in only_build(report)["reason"]


def test_a_crash_while_tracing_stands_on_the_line_that_was_running(tmp_path):
    path = write(tmp_path / "k.py", SOURCE.format(line="os.abort()", host=COMPILE), f"import os\n{HEADER}")
    (found,) = faults(check(path, "--python", cute_python(), depth="ir"))
    assert (found["code"], found["line"]) == ("compiler-crash", line_of(path, "os.abort()"))


def test_a_none_from_a_branch_that_is_not_proven_gives_way_to_the_annotation(tmp_path):
    host = """def fake(dtype):
        if dtype is None:
            return None
        return make_fake_compact_tensor(dtype, (1024,))

    def build(table):
        src, dst = [fake(dtype) for dtype in [table.source, table.result]]
        return cute.compile(launch, src, dst, cutlass.Int32(4))"""
    assert only_build(built(source(tmp_path, host=host)))["status"] == "ok"


STATIC = """
    class Fill:
        def __init__(self, unused):
            pass

        @staticmethod
        @cute.kernel
        def kernel(x: cute.Tensor):
            x[0, 0] = 1.0

        @staticmethod
        @cute.jit
        def launch(x: cute.Tensor):
            Fill.kernel(x).launch(grid=(1, 1, 1), block=(1, 1, 1))

    x = torch.empty(8, 4, dtype=torch.float32)
    cute.compile(Fill.launch, from_dlpack({}))
"""


@pytest.mark.parametrize(("tensor", "guessed"), [("x", []), ("x, 32", ["x"]), ("x.t()", ["x"])])
def test_a_static_launcher_is_built_and_only_a_plain_tensor_is_known(tmp_path, tensor, guessed):
    path = write(tmp_path / "k.py", STATIC.format(tensor), header=HEADER)
    build = only_build(check(path, "--python", cute_python(), depth="ir"))
    assert (build["status"], list(build["arguments"]), build["guessed"]) == ("ok", ["x"], guessed)

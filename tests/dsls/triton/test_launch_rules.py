"""The rules on launches: each kind of fault, and the working code that comes closest to it."""

import textwrap

import pytest

from tests.support.command import check, run
from tests.support.fixtures import findings
from tileglass.syntax.text import Text

IMPORTS = "import torch\nimport triton\nimport triton.language as tl\nfrom functools import partial\n"
SCALE = """
@triton.jit
def scale(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, 2 * tl.load(x_ptr + at, mask=at < n), mask=at < n)
"""
CONFIGS = '[triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})]'
TUNED = f'@triton.autotune({CONFIGS}, key=["n"])'
HEURISTIC = '@triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["n"])})'
GRID = '[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)]'


def program(launch, decorators="", kernel=SCALE):
    body = textwrap.indent(launch, "    ")
    return f"{IMPORTS}\n{decorators}{kernel}\n\ndef run(x, out, n: int, *rest, **more):\n{body}\n"


def with_body(body, parameters="x_ptr, out_ptr, n, BLOCK: tl.constexpr"):
    start = "at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
    return f"\n@triton.jit\ndef scale({parameters}):\n{textwrap.indent(start + body, '    ')}\n"


def seen(source, **settings):
    """Each finding's code and the text that it underlines."""
    found = findings(source, **settings)
    return [(finding.code, Text(source).between(finding.span)) for finding in found]


def fixed(source):
    (finding,) = findings(source)
    result = Text(source).edited(finding.fixes[0].edits)
    assert findings(result) == []
    return result


TUNER_FACTORY = f"""def tuned(key, **more):
    return triton.autotune({CONFIGS}, key=key)
@tuned(["n"])"""
REGISTERED = "def listed(kernel):\n    ALL[kernel.__name__] = kernel\n    return kernel\n@listed"
CACHED = """class Cached(triton.KernelInterface):
    def __init__(self, fn):
        self.fn = fn
    def run(self, *args, **kwargs):
        return self.fn.run(*args, **kwargs)
def cached():
    def wrap(fn):
        return Cached(fn)
    return wrap
@cached()"""
SETTINGS = "def settings(n):\n    warps = 4\n    if n > 64:\n        warps = 12\n    return n, warps"
HOLDER = """class Holder:
    def __init__(self):
        self.kernel = scale
    def __call__(self):
        self.kernel[(1,)](x, out, n)"""

FAULTS = [
    ("scale[(1,)](x, out, n, BLOCK=8)", TUNER_FACTORY, "given-twice", "BLOCK=8"),
    ("pass", TUNER_FACTORY.replace('["n"]', '["count"]'), "unknown-parameter", '"count"'),
    ("pass", f'tuned = partial(triton.autotune, {CONFIGS})\n@tuned(["m"])', "unknown-parameter", '"m"'),
    (f'k = triton.autotune({CONFIGS}, ["m"])(scale)', "", "unknown-parameter", '"m"'),
    ("scale[(1,)](x, out, n)", REGISTERED, "missing-argument", "scale[(1,)]"),
    ("scale[(1,)](x, out, n)", CACHED, "missing-argument", "scale[(1,)]"),
    (HOLDER, "", "missing-argument", "self.kernel[(1,)]"),
    ("both = x, out\nscale[(1,)](*both, BLOCK=8)", "", "missing-argument", "scale[(1,)]"),
    ('meta = {"TILE": 8}\nscale[(1,)](x, out, n, **meta)', "", "unknown-keyword", '"TILE": 8'),
    ("go = scale[(1,)]\ngo(x, out, n)", "", "missing-argument", "go"),
    ("go = partial(scale[(1,)], x, BLOCK=8)\ngo(n, n)", "", "number-for-pointer", "n"),
    (
        "if n:\n    k = scale\nelse:\n    k, m = scale, 1\nk[(1,)](x, out, n)",
        "",
        "missing-argument",
        "k[(1,)]",
    ),
    ("scale[(1,)](x, out, n, 8, num_warps=6 if n else 4)", "", "invalid-num-warps", "6"),
    (
        f"{SETTINGS}\nblock, w = settings(n)\nscale[(1,)](x, out, n, 8, num_warps=w)",
        "",
        "invalid-num-warps",
        "12",
    ),
    ("k = scale if n else scale\nk[(1,)](x, out, n)", "", "missing-argument", "k[(1,)]"),
    (
        "torch.library.wrap_triton(scale)(x, out, n, 8)",
        "",
        "missing-grid",
        "torch.library.wrap_triton(scale)",
    ),
    ("def grid(m):\n    return lambda _: 7\nscale[grid(n)](x, out, n, 8)", "", "invalid-grid", "7"),
    ("pass", "@triton.autotune([triton.Config({}, w) for _, w in [(1, 3)]], [])", "invalid-num-warps", "3"),
    ("scale[(1,)](x, out, BLOCK=8)", "", "missing-argument", "scale[(1,)]"),
    ("scale[(1,)](x, out, n)", "", "missing-argument", "scale[(1,)]"),
    ("scale.warmup(x, out, n, grid=(1,))", "", "missing-argument", "scale.warmup"),
    ("k = scale\nk[(1,)](x, out, n)", "", "missing-argument", "k[(1,)]"),
    ("time(lambda: scale[(1,)](x, out, n))", "", "missing-argument", "scale[(1,)]"),
    (f"scale{GRID}(x, out)", TUNED, "missing-argument", f"scale{GRID}"),
    ("scale[(1,)](x, out, n)", TUNED.replace('{"BLOCK": 64}', "{}"), "missing-argument", "scale[(1,)]"),
    ("scale[(1,)](x, out, n, 8, 1.5)", "", "extra-argument", "1.5"),
    ("scale[(1,)](x, 0.5, out, n, BLOCK=8)", "", "extra-argument", "0.5"),
    ("scale[(1,)](x, out, n, BLOCK=8, num_warp=4)", "", "unknown-keyword", "num_warp=4"),
    ("scale[(1,)](x, out, n, BLOCK=8, EVEN=True)", "", "unknown-keyword", "EVEN=True"),
    ("scale[(1,)](x, out, n, BLOCK=8, eps=n, **more)", "", "unknown-keyword", "eps=n"),
    ("scale[(1,)](x, out, n, BLOCK=8, eps=1e-6)", "", "unknown-keyword", "eps=1e-6"),
    ("scale[(1,)](x, out, n, TILE=8)", "", "unknown-keyword", "TILE=8"),
    ("scale[(1,)](x, out, n, n=n, BLOCK=8)", "", "given-twice", "n"),
    ("scale[(1,)](x, out, n, 64)", TUNED, "given-twice", "64"),
    ("scale[(1,)](x, out, n, num_warps=8)", TUNED, "given-twice", "num_warps=8"),
    ("scale[(1,)](x, out, n, 64)", HEURISTIC, "given-twice", "64"),
    ("scale[(1,)](x, n, out, BLOCK=8)", "", "number-for-pointer", "n"),
    ("m, k = x.shape\nscale[(1,)](m * k, out, n, BLOCK=8)", "", "number-for-pointer", "m * k"),
    ("scale[(1,)](x, out_ptr=None, n=n, BLOCK=8)", "", "number-for-pointer", "None"),
    ("scale[(1,)](out, x, n, BLOCK=8)", "", "swapped-arguments", "out"),
    ("scale(x, out, n, BLOCK=8, grid=(1,))", "", "missing-grid", "scale"),
    ("grid = triton.cdiv(n, 8)\nscale[grid](x, out, n, BLOCK=8)", "", "invalid-grid", "grid"),
    ("scale(x, out, n, BLOCK=8)[n,]", "", "missing-grid", "scale"),
    ("scale[(n, 1), (32, 1)](x, out, n, BLOCK=8)", "", "invalid-grid", "(n, 1), (32, 1)"),
    ("scale[(n / 8,)](x, out, n, BLOCK=8)", "", "invalid-grid", "n / 8"),
    ("scale[n, n, n, n](x, out, n, BLOCK=8)", "", "invalid-grid", "n, n, n, n"),
    ("def grid(meta):\n    return n // 8\nscale[grid](x, out, n, BLOCK=8)", "", "invalid-grid", "n // 8"),
    ('scale[lambda m: (m["num_warps"],)](x, out, n)', TUNED, "unknown-grid-key", '"num_warps"'),
    ("pass", TUNED.replace('["n"]', '["count"]'), "unknown-parameter", '"count"'),
    ("pass", TUNED.replace('["n"]', '"count"'), "unknown-parameter", '"count"'),
    ("pass", TUNED.replace('["n"]', '["n"], restore_value=["out"]'), "unknown-parameter", '"out"'),
    ("pass", HEURISTIC.replace('"n"', '"N"'), "unknown-parameter", '"N"'),
    ("pass", '@triton.heuristics({"n": lambda a: a["BLOCK"]})\n' + TUNED, "unknown-parameter", '"BLOCK"'),
    ("pass", TUNED.replace('["n"]', '["n"], reset_to_zero=["x_ptr"]'), "wrong-tuner-argument", '"x_ptr"'),
    ("scale[(1,)](x, out, n, BLOCK=8, num_warps=64)", "", "invalid-num-warps", "64"),
    ("pass", '@triton.autotune([triton.Config({}, w) for w in (2, 3)], ["n"])', "invalid-num-warps", "3"),
    ("scale[(1,)](x, x, n)", TUNED, "tuned-in-place", "x"),
]


@pytest.mark.parametrize(("launch", "decorators", "code", "place"), FAULTS)
def test_a_fault_is_found_however_the_file_is_spelt(launch, decorators, code, place):
    source = program(launch, decorators)
    assert seen(source) == [(code, place)]
    aliased = source.replace("triton.", "t.").replace(
        "import triton\nimport t.", "import triton as t\nimport triton."
    )
    saved = "\ufeff" + aliased.replace("    ", "\t").replace("\n", "  # é k[g](\r\n")
    assert [each for each, _ in seen(saved)] == [code]


@pytest.mark.parametrize(
    ("launch", "decorators"),
    [
        ("scale[(1,)](x, *rest)", ""),
        (f"{SETTINGS}\n_, w = settings(n)\nw = min(w, 8)\nscale[(1,)](x, out, n, 8, num_warps=w)", ""),
        ("w = 3 if n else 4\nif n:\n    return\nscale[(1,)](x, out, n, 8, num_warps=w)", ""),
        ("tiles = False\nif n:\n    tiles = True\nscale[(1,)](x, out, n, BLOCK=8, coreTiling=tiles)", ""),
        ("LIMIT = probe()\nscale[(1,)](x, out, n, BLOCK=8, buffer_limit=LIMIT * n)", ""),
        ("scale[(1,)](x, out, n)", TUNER_FACTORY),
        ("scale[(1,)](x, out, n)", REGISTERED.replace("ALL[kernel.__name__] = kernel", "patch(kernel)")),
        (
            "scale[(1,)](x, out, n)",
            REGISTERED.replace("ALL[kernel.__name__] =", "if A: kernel = f(kernel) #"),
        ),
        ("scale[(1,)](x, out, n)", CACHED.replace("**kwargs)\ndef", "BLOCK=8, **kwargs)\ndef")),
        (
            "scale[(1,)](x, out, n)",
            CACHED.replace("return self", "kwargs.setdefault('BLOCK', 8); return self"),
        ),
        (f"{HOLDER}\nHolder().kernel = other", ""),
        ("meta = {}\nmeta['BLOCK'] = 8\nscale[(1,)](x, out, n, **meta)", ""),
        ("meta = {}\nfill(meta)\nscale[(1,)](x, out, n, **meta)", ""),
        ("given = [x, out]\ngiven += [n]\nscale[(1,)](*given, BLOCK=8)", ""),
        ("go = partial(scale[(1,)], BLOCK=8, num_warps=3)\ngo(x, out, n, num_warps=4)", ""),
        ("k = scale if n else scale\nif n:\n    k[(1,)](x)", ""),
        ("scale[(1,)](x, out, **more)", ""),
        ("scale[(1,)](x, extra=n)", "@library.wrap"),
        ("scale(x, out)", "@library.wrap"),
        ("scale[(1,)](x, out, n)", "@triton.autotune(library.configs(), ['n'])"),
        ("scale[(1,)](x, out, n)", "@triton.heuristics(library.TABLE)"),
        ("scale[(1,)](x, out, n)", "@triton.autotune([triton.Config({})], ['n'], {'early_config_prune': f})"),
        ("scale[(1,)](x, out, n, BLOCK=8)", HEURISTIC),
        ("scale[(1,)](x, out, n, num_stages=2)", TUNED.replace("})", "}, num_stages=None)")),
        ("scale[(1,)](x, out, n, BLOCK=8, multibuffer=True, waves_per_eu=2)", ""),
        ("with pytest.raises(TypeError):\n    scale[(1,)](x)", ""),
        ("k = scale if n else other\nk[(1,)](x)", ""),
        ("k = scale\nif n:\n    k = other\nk[(1,)](x)", ""),
        ("[scale[(1,)](x) for scale in rest]", ""),
        ("grid = n\ngrid = (grid,)\nscale[grid](x, out, n, BLOCK=8)", ""),
        ("grid = n\nfor _ in rest:\n    scale[grid](x, out, n, BLOCK=8)\n    grid = (1,)", ""),
        ("scale[x.shape[:1]](x, out, n, BLOCK=8)", ""),
        ("scale[n, 1, 1, 1](x, out, n, BLOCK=8)", ""),
        ('scale[lambda m: (m["A"] if "A" in m else 1,)](x, out, n, BLOCK=8)', ""),
        ("scale[(1,)](x, out, n, BLOCK=8)\nscale[(1,)](out, x, n, BLOCK=8)", ""),
        ("scale[(1,)](x, x, n, BLOCK=8)", ""),
        ("scale[(1,)](x * 2, torch.size(out), n, BLOCK=8)", ""),
        (f"scale{GRID}(x, out, n)", f"{TUNED}\n" + '@triton.heuristics({"num_ctas": lambda a: a["BLOCK"]})'),
    ],
)
def test_a_launch_that_may_work_is_left_alone(launch, decorators):
    assert seen(program(launch, decorators)) == []


def test_arguments_that_are_written_elsewhere_get_no_fix():
    (finding,) = findings(program("meta = dict(BLOCK=8, EVEN=True)\nscale[(1,)](x, out, n, **meta)"))
    assert finding.code == "unknown-keyword" and not finding.fixes


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("scale[(1,)](out, n, BLOCK=8)", "scale[(1,)](x, out, n, BLOCK=8)"),
        ("BLOCK = 8\nscale[(1,)](x, out, n=n)", "BLOCK = 8\nscale[(1,)](x, out, n=n, BLOCK=BLOCK)"),
        (
            "scale[(1,)](\n    x,\n    n,\n    BLOCK=8,\n)",
            "scale[(1,)](\n    x,\n    out,\n    n,\n    BLOCK=8,\n)",
        ),
        ("scale[(1,)](x, n, out, BLOCK=8)", "scale[(1,)](x, out, n, BLOCK=8)"),
        ("scale[(1,)](x, out, n, 8, (1.5))", "scale[(1,)](x, out, n, 8)"),
        ("scale(x, out, n, BLOCK=8, grid=(1,))", "scale[(1,)](x, out, n, BLOCK=8)"),
        ("scale[n](x, out, n, BLOCK=8)", "scale[(n,)](x, out, n, BLOCK=8)"),
        ("scale[n / 8,](x, out, n, BLOCK=8)", "scale[triton.cdiv(n, 8),](x, out, n, BLOCK=8)"),
    ],
)
def test_a_fix_mends_the_launch(wrong, right):
    assert fixed(program(wrong)) == program(right)


@pytest.mark.parametrize(
    ("body", "is_in_place"),
    [
        ("tl.store(out_ptr + at, tl.load(out_ptr + at) + tl.load(x_ptr + at))", True),
        ("p = out_ptr + at\nv = tl.load(p).to(tl.float32)\nv = tl.exp(v)\ntl.store(p, v)", True),
        ("if n > 1:\n    tl.atomic_add(out_ptr + at, 1.0)\nelse:\n    tl.store(out_ptr + at, 1.0)", True),
        ("bump(out_ptr + at)", True),
        ("tl.store(out_ptr + at, tl.maximum(tl.load(out_ptr + at), 0.0))", False),
        ("tl.atomic_max(out_ptr, tl.max(tl.load(x_ptr + at)))", False),
        ("tl.store(out_ptr + at, 0.0)\ntl.store(out_ptr + at, tl.load(out_ptr + at) + 1)", False),
        ("tl.store(out_ptr + n + at, tl.load(out_ptr + at) + 1)", False),
        (
            "for i in range(n):\n    if i > 0:\n        bump(out_ptr + at)\n"
            "    else:\n        tl.store(out_ptr + at, 0.0)",
            False,
        ),
    ],
)
def test_a_tuned_kernel_is_in_place_if_a_second_run_changes_its_result(body, is_in_place):
    helper = "@triton.jit\ndef bump(p):\n    tl.store(p, tl.load(p) + 1)\n\n\n"
    source = program("pass", helper + TUNED, with_body(body))
    assert seen(source) == ([("tuned-in-place", "triton.autotune")] if is_in_place else [])
    for cure in ('reset_to_zero=["out_ptr"]', "pre_hook=clear"):
        assert seen(source.replace('key=["n"]', f'key=["n"], {cure}')) == []
    assert seen(source.replace(CONFIGS, '[triton.Config({"BLOCK": 64})]')) == []


@pytest.mark.parametrize(
    ("between", "codes"),
    [
        ("size = out.numel()", ["atomic-into-empty"]),
        ("out.zero_()", []),
        ("clear[(1,)](out)", []),
        ("if n:\n    out = torch.zeros(1)", []),
    ],
)
def test_an_atomic_into_an_empty_tensor_is_found_unless_something_may_fill_it(between, codes):
    launch = f"out = x.new_empty(1)\n{between}\nscale[(1,)](x, out, n, BLOCK=8)"
    source = program(launch, kernel=with_body("tl.atomic_add(out_ptr, 1.0)"))
    assert [code for code, _ in seen(source)] == codes
    assert [code for code, _ in seen(source.replace("(x, out, n,", "(x, out.view(-1), n,"))] == codes


def test_a_tensor_that_does_not_start_as_zeros_must_not_be_reset():
    tuner = TUNED.replace('["n"]', '["n"], reset_to_zero=["out_ptr"]')
    source = program(
        "out = torch.ones(1)\nscale[(1,)](x, out, n)", tuner, with_body("tl.atomic_add(out_ptr, 1.0)")
    )
    assert seen(source) == [("wrong-tuner-argument", "out")]
    assert seen(source.replace("ones", "zeros")) == []


def test_a_number_may_stand_for_a_pointer_that_a_flag_keeps_unused_or_that_is_cast():
    launch = "scale[(1,)](0, out, n, BLOCK=8)"
    assert seen(program(launch, kernel=with_body("if BLOCK > 8:\n    tl.load(x_ptr)"))) == []
    assert seen(program(launch, kernel=with_body("tl.load(x_ptr.to(tl.pointer_type(tl.int8)) + at)"))) == []
    assert seen(program(launch, kernel=with_body("tl.load(x_ptr + out_ptr + at)"))) == []
    under_test = with_body("if tl.program_id(0) < n:\n    tl.load(at + x_ptr)")
    assert seen(program(launch, kernel=under_test)) == [("number-for-pointer", "0")]


@pytest.mark.parametrize(
    ("body", "launch", "codes"),
    [
        ("column = tl.program_id(1) * BLOCK", "", ["axis-not-in-grid"]),
        ("column = tl.program_id(1) * BLOCK", "scale[(n, 2)](x, out, n, BLOCK=8)", []),
        ("column = tl.program_id(1)\nstep = tl.num_programs(1)", "", []),
        ("if BLOCK > 8:\n    column = tl.program_id(1)", "", []),
    ],
)
def test_a_grid_needs_the_axes_that_the_kernel_counts_on(body, launch, codes):
    source = program(f"scale[(n,)](x, out, n, BLOCK=8)\n{launch}", kernel=with_body(body))
    assert [code for code, _ in seen(source)] == codes
    assert seen(source.replace("BLOCK=8", "BLOCK=triton.next_power_of_2(n)")) == []


def test_an_option_is_refused_only_if_no_named_target_takes_it():
    source = program("scale[(1,)](x, out, n, BLOCK=8, maxnreg=64, num_ctas=2)")
    assert [place for _, place in seen(source, targets=["gfx942"])] == ["maxnreg=64", "num_ctas=2"]
    assert [place for _, place in seen(source, targets=["sm_80"])] == ["num_ctas=2"]
    assert seen(source, targets=["gfx942", "sm_90"]) == seen(source) == []
    guarded = program("if not is_hip():\n    scale[(1,)](x, out, n, BLOCK=8, maxnreg=64)")
    assert seen(guarded, targets=["gfx942"]) == []


AMD_ONLY = program("scale[(1,)](x, out, n, BLOCK=8, waves_per_eu=2)")


@pytest.mark.parametrize(
    ("callers", "is_found"),
    [
        ("def outer(x):\n    run(x, x, 1)", True),
        ("if __name__ == '__main__':\n    run(x, x, 1)", True),
        ("if is_hip():\n    run(x, x, 1)\nrun(x, x, 2)", True),
        ("class Op:\n    def forward(ctx, x):\n        run(x, x, 1)\nOp.apply(x)", True),
        ("if is_hip():\n    run(x, x, 1)", False),
        ("if not is_hip():\n    raise SystemExit\nrun(x, x, 1)", False),
        ("def outer(x):\n    return run(x, x, 1) if is_hip() else x", False),
        ("def outer(x):\n    run(x, x, 1)\ndef top(x):\n    if is_hip():\n        outer(x)", False),
        ("if is_hip():\n    def outer(x):\n        run(x, x, 1)", False),
        ("BY_VENDOR = {'amd': run}", False),
        ("class Op:\n    def forward_hip(self, x):\n        run(x, x, 1)", False),
        ("import pytest\n@pytest.mark.skipif(A, reason='')\ndef test(x):\n    run(x, x, 1)", False),
    ],
)
def test_an_option_is_refused_only_if_some_caller_has_no_condition(callers, is_found):
    assert bool(seen(f"{AMD_ONLY}{callers}\n", targets=["sm_90"])) == is_found


def test_a_launcher_that_is_imported_under_a_condition_may_be_for_another_gpu(tmp_path):
    (tmp_path / "on_amd.py").write_text(AMD_ONLY)
    for header, codes in (("", ["option-not-on-target"]), ("if hip: ", []), ("run = None\nif hip: ", [])):
        (tmp_path / "model.py").write_text(f"{header}from on_amd import run\ndef go(x):\n    run(x, x, 2)\n")
        report = check(tmp_path, "--target", "sm_90", depth="ir")
        assert [code for code, _ in faults(report)] == codes
    assert "may not happen on sm_90" in report["kernels"][0]["builds"][0]["reason"]


def test_an_allocator_may_be_set_anywhere_in_the_project(tmp_path):
    kernel = with_body("tiles = tl.make_tensor_descriptor(x_ptr, [n], [1], [BLOCK])")
    source, path = program("scale[(1,)](x, out, n, BLOCK=8)", kernel=kernel), tmp_path / "kernels.py"
    path.write_text(source)
    (tmp_path / "setup_gpu.py").write_text("import triton\n# triton.set_allocator(allocate)\n")
    assert [finding.code for finding in findings(source, path)] == ["missing-allocator"]
    (tmp_path / "setup_gpu.py").write_text("import triton\ntriton.set_allocator(allocate)\n")
    assert findings(source, path) == []


def package(folder, launch, decorators=""):
    (folder / "pyproject.toml").write_text("")
    (folder / "lib").mkdir()
    (folder / "lib/__init__.py").write_text("from .kernels import scale\n")
    (folder / "lib/kernels.py").write_text(f"{IMPORTS}\n{decorators}{SCALE}")
    tensors = 'x = torch.empty(64, device="cuda")\nout = torch.empty(64, device="cuda")\nn = 64\n'
    (folder / "ops.py").write_text(
        f"import torch\nimport lib\nfrom lib import scale as k\n{tensors}{launch}\n"
    )
    return folder / "ops.py"


def faults(report):
    return [(d["code"], d["line"]) for d in report["diagnostics"] if d["severity"] in ("error", "warning")]


@pytest.mark.parametrize(
    ("launch", "code"),
    [("lib.scale[(1,)](x, n, BLOCK=8)", "missing-argument"), ("k(x, out, n, BLOCK=8)", "missing-grid")],
)
def test_a_file_that_names_no_dsl_is_checked(tmp_path, launch, code):
    assert faults(check(package(tmp_path, launch), depth="none")) == [(code, 7)]


def test_a_file_that_names_no_dsl_is_fixed_and_need_not_parse(tmp_path):
    host = package(tmp_path, "k[n](x, out, n, BLOCK=8)")
    (tmp_path / "template.py").write_text("import os\nhandlers[name](\n")
    assert run("check", "--compile", "none", "--fix", tmp_path).returncode == 0
    assert host.read_text().endswith("k[(n,)](x, out, n, BLOCK=8)\n")


@pytest.mark.parametrize(
    ("launch", "decorators", "code"),
    [
        ("k[(1,)](x, out, n, BLOCK=8, EVEN=True)", "", "unknown-keyword"),
        ("k[(1,)](x, out, n, num_warps=8)", TUNED, "given-twice"),
        ("k[(1,)](x, n, out, BLOCK=8)", "", "number-for-pointer"),
        ("k[(1,)](x, out, n, BLOCK=8, num_warps=3)", "", "invalid-num-warps"),
    ],
)
def test_triton_refuses_the_same_launch_and_that_makes_one_finding(tmp_path, launch, decorators, code):
    package(tmp_path, launch, decorators)
    assert faults(check(tmp_path, depth="ir")) == [(code, 7)]
    assert faults(check(tmp_path / "lib/kernels.py", depth="ir")) == [(code, 7)]
    assert [each for each, _ in faults(check(tmp_path, "--ignore", code, depth="ir"))] == ["compile-error"]

import re

import pytest

from tests.support.command import write
from tests.support.environments import EXAMPLES

REGIONS = """
    @triton.jit
    def damp(x, n):
        if n > 4:
            tl.device_print("large", n)
        return x

    @triton.jit
    def kernel(p, n, FLAG: tl.constexpr = False):
        total, last = 0.0, n
        for i in range(n):
            total += damp(tl.load(p + i), n)
            if (total > 3.0 and
                    i > 2):
                last = i
                tl.store(p, total)
        while last < n:
            last *= 2
        for j in tl.static_range(2):
            total += j
        if FLAG:
            while n > 9:
                n -= 1
        if n == 7:
            return
        tl.store(p, total + last)
"""


@pytest.mark.parametrize("value", ["n", "n + 1"])
def test_ptodsl_from_fault_to_fix(start, tmp_path, value):
    client = start({})
    source = (EXAMPLES / "ptodsl_rebind.py").read_text().replace("x = n ", f"x = {value} ")
    uri = client.open(tmp_path / "k.py", source)
    (diagnostic,) = client.diagnostics(uri)
    assert diagnostic["message"].startswith("`x` rebound in `if` without yield")
    assert diagnostic["range"]["start"] == client.position(uri, "x = n")
    assert diagnostic["relatedInformation"][0]["location"]["range"]["start"] == client.position(uri, "x, out")

    hover = client.hover(uri, "if_")
    emitted, meant = re.findall(r"```mlir\n(.*?)```", hover, re.DOTALL)
    assert emitted.startswith("scf.if") and "scf.yield" not in emitted
    assert re.search(r"= scf.if %\w+ -> \(i32\).*scf.yield.*else {\s+scf.yield %x :", meant, re.DOTALL)
    assert ("does not dominate" in hover) == (value != "n") and "model" in hover

    client.quick_fix(uri, diagnostic)
    assert client.diagnostics(uri) == []
    assert "yields `x: i32`" in client.hover(uri, "if_") and "meant" not in client.hover(uri, "if_")
    assert client.sent("window/showMessageRequest") == []


def test_triton_from_fault_to_gpu_status(start, python):
    client = start({"trusted": True, "python": python})
    uri = client.open(EXAMPLES / "triton_store.py")
    assert "✗" in client.built(uri)[0]
    assert [d["code"] for d in client.diagnostics(uri)] == ["store-not-carried"] * 2
    client.quick_fix(uri, client.diagnostics(uri)[0])
    client.save(uri)
    (title,) = client.built(uri)
    assert re.match(r"sm_90 ≈ \d+ regs · guessed arguments$", title)
    assert client.diagnostics(uri) == []
    hover = client.hover(uri, "if cond")
    assert re.search(
        r"yields `values: \(i32, i32\)`.*= scf.if.*folded.*arith.select.*Triton 3\.", hover, re.DOTALL
    )


def test_hovers_show_the_real_regions(start, tmp_path, python):
    client = start({"trusted": True, "python": python})
    uri = client.open(write(tmp_path / "k.py", REGIONS))
    assert "regs" in client.built(uri)[0]
    expected = {
        "for i": ["`scf.for` yields", "`total: f32`", "`last: i32`", "iter_args("],
        "if (total": ["`scf.if` yields `last: i32`.", "tt.store"],
        "while last": ["`scf.while` yields `last: i32`.", "scf.condition"],
        "for j": ["unrolled at compile time"],
        "if FLAG": ["decided at compile time", "false"],
        "while n": ["not compiled"],
        "if n == 7": ["cf.cond_br %"],
        "if n > 4": ["`scf.if` yields nothing", "tt.print"],
    }
    for place, fragments in expected.items():
        hover = client.hover(uri, place)
        assert all(fragment in hover for fragment in [*fragments, "Triton 3.", "sm_90"]), hover
        assert "loc(" not in hover
    assert client.hover(uri, "import triton") is None


def test_a_file_with_no_kernel_gets_nothing(start, tmp_path):
    client = start({})
    uri = client.open(tmp_path / "plain.py", "import triton\nif x:\n    t[0] = 1\nprint(t)\n")
    assert (client.diagnostics(uri), client.lenses(uri), client.hover(uri, "if x")) == ([], [], None)
    assert client.sent("window/showMessageRequest") == []


def test_the_lens_is_refreshed_and_names_each_target(start):
    client = start({"trusted": True, "targets": ["sm_80", "gfx942"]})
    uri = client.open(EXAMPLES / "matmul.py")
    assert [title.split()[0] for title in client.built(uri)] == ["sm_80", "gfx942", "report"]
    assert client.text_of(uri, client.lenses(uri)[0]["range"]) == "matmul"
    client.until(lambda: client.sent("workspace/codeLens/refresh"))


def test_a_bad_setting_is_named_and_the_rest_apply(start):
    client = start({"trusted": True, "targets": ["sm_9000"], "colour": 1})
    assert "regs" in client.built(client.open(EXAMPLES / "matmul.py"))[0]
    first, second = (shown["message"] for shown in client.sent("window/showMessage"))
    assert "`targets`" in first and "`colour`" in second

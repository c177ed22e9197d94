"""Diagnostics, signature help, completion, hints and the lens at a launch, all without trust."""

import pytest

from tests.support.lsp_client import LspClient

KERNELS = """import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % 128 == 0})
@triton.jit
def scale(x_ptr, out_ptr, n, BLOCK: tl.constexpr, EVEN: tl.constexpr, factor=2.0):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, factor * tl.load(x_ptr + at, mask=at < n), mask=at < n)
"""
HOST = """from kernels import scale


def run(x, größe, grid):
    LAUNCH
    return x
"""
CUTE = """import cutlass.cute as cute


@cute.kernel
def fill(out: cute.Tensor, value):
    out[0] = value


@cute.jit
def run(x):
    LAUNCH
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    root = tmp_path_factory.mktemp("launches")
    (root / "pyproject.toml").write_text('[tool.tileglass]\ntargets = ["sm_90"]\n')
    (root / "kernels.py").write_text(KERNELS)
    started = LspClient(root, {"trusted": False})
    yield started
    started.stop()
    assert "Traceback" not in started.log.read_text()


def typed(client, launch, template=HOST, is_new=False):
    """Types a launch into a file, or opens a file that has it, and gives the place of the cursor `|`."""
    before, _, after = launch.partition("|")
    if is_new:
        uri = client.open(client.root / "ops.py", template.replace("LAUNCH", before + after))
    else:
        uri = client.open(client.root / "ops.py", template)
        client.replace(uri, "LAUNCH", before + after)
    position = client.position_at(uri, template.index("LAUNCH") + len(before))
    return {"textDocument": {"uri": uri}, "position": position}


def active(client, place):
    if shown := client.request("textDocument/signatureHelp", place):
        parameters = [each["label"] for each in shown["signatures"][0]["parameters"]]
        return [*parameters, "none"][shown["activeParameter"]]
    return None


def offers(client, place):
    return [item["label"] for item in client.request("textDocument/completion", place)]


def hints(client, uri):
    whole = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
    found = client.request("textDocument/inlayHint", {"textDocument": {"uri": uri}, "range": whole})
    return [(hint["label"], client.texts[uri][client.offset(uri, hint["position"]) :][:3]) for hint in found]


def test_a_launch_follows_the_unsaved_text_of_its_kernel(client):
    host = typed(client, "scale[grid](x, x.clone())")["textDocument"]["uri"]
    (missing,) = client.diagnostics(host)
    assert missing["code"] == "missing-argument"
    assert missing["relatedInformation"][0]["location"]["uri"].endswith("kernels.py")
    kernels = client.open(client.root / "kernels.py")
    client.replace(kernels, "n, BLOCK: tl.constexpr, EVEN: tl.constexpr,", "BLOCK, EVEN, n=1,")
    client.until(lambda: client.diagnostics(host) == [])
    client.replace(kernels, client.texts[kernels], KERNELS)
    client.until(lambda: client.diagnostics(host))


def test_the_signature_leaves_out_what_is_supplied_and_has_the_options_of_the_target(client):
    (signature,) = client.request("textDocument/signatureHelp", typed(client, "scale[grid](|"))["signatures"]
    assert signature["label"].startswith("scale(x_ptr, out_ptr, n, factor = 2.0, *, maxnreg, ")
    assert "waves_per_eu" not in signature["label"]
    assert signature["documentation"] == "Its decorators supply `BLOCK` and `EVEN`."


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize(
    ("launch", "parameter"),
    [
        ("scale[grid](|", "x_ptr"),
        ("scale[grid](größe, |)", "out_ptr"),
        ("scale[lambda m: (1, 2)](x[0, 1], f(1, 2),\n        (3, |", "n"),
        ("scale[grid](x, x, factor=|", "factor = 2.0"),
        ("scale[grid](x, n=1, |", "out_ptr"),
        ("k = scale\n    y = time(lambda: k[grid](x, |", "out_ptr"),
        ("scale[grid](x, x.stride(|", None),
        ("scale[grid](x, x, 1)|", None),
        ("scale[grid](x,  # and, |", None),
        ("table[grid](|", None),
    ],
)
def test_signature_help_follows_the_cursor_in_a_half_typed_launch(client, launch, parameter, is_new):
    assert active(client, typed(client, launch, is_new=is_new)) == parameter


def test_a_launch_is_found_while_another_line_is_half_typed_too(client):
    place = typed(client, "scale[grid](x, |")
    client.replace(place["textDocument"]["uri"], "return x", "return x +")
    assert active(client, place) == "out_ptr"


def test_the_open_keywords_are_completed(client):
    place = typed(client, "scale[grid](x, x, fa|, n=1)")
    assert offers(client, place)[:2] == ["factor=", "maxnreg="]
    edit = client.request("textDocument/completion", place)[0]["textEdit"]
    assert client.text_of(place["textDocument"]["uri"], edit["range"]) == "fa"
    assert offers(client, typed(client, "scale[grid](x, x.|")) == []
    assert offers(client, typed(client, "fill(x, 1).launch(grid=(1, 1, 1), |", CUTE))[0] == "block="


def test_arguments_are_named_where_their_names_differ_also_while_they_are_typed(client):
    uri = typed(client, "scale[grid](x, größe, x.numel())")["textDocument"]["uri"]
    assert hints(client, uri) == [("out_ptr:", "grö"), ("n:", "x.n")]
    client.replace(uri, "return x", "scale[grid](größe, ")
    assert hints(client, uri) == [("out_ptr:", "grö"), ("n:", "x.n"), ("x_ptr:", "grö")]
    uri = typed(client, "fill(x, 1.5).launch()", CUTE)["textDocument"]["uri"]
    assert hints(client, uri) == [("out:", "x, "), ("value:", "1.5")]
    static = "class K:\n    @staticmethod\n    @cute.kernel\n    def fill(out, value): ...\n@cute.jit"
    uri = typed(client, "K.fill(x, 1.5).launch()", CUTE.replace("@cute.jit", static))["textDocument"]["uri"]
    assert hints(client, uri) == [("out:", "x, "), ("value:", "1.5")]


def test_a_lens_leads_from_a_kernel_to_its_launches(client):
    host = typed(client, '"😀"; scale[grid](x, x, 1)\n    scale[grid](x, x, 2)')["textDocument"]["uri"]
    lens = client.all_lenses(client.open(client.root / "kernels.py"))[-1]["command"]
    assert lens["title"] == "2 launch sites"
    places = lens["arguments"][0]["locations"]
    assert [(each["uri"], client.text_of(host, each["range"])) for each in places] == [(host, "scale")] * 2


def test_a_pin_is_completed_and_checked_without_trust(client):
    template = KERNELS.replace("@triton.autotune", "LAUNCH\n@triton.autotune")
    place = typed(client, "# tileglass: x_ptr=*fp16, ou|", template)
    assert offers(client, place)[:2] == ["out_ptr=", "n="]
    assert [each["code"] for each in client.diagnostics(place["textDocument"]["uri"])] == ["invalid-pin"]
    assert "*bf16" in offers(client, typed(client, "# tileglass: x_ptr=*b|", template))
    assert "same-axis" in offers(client, typed(client, "x = 1  # tileglass: ignore[race, sa|", template))
    assert offers(client, typed(client, "# a comment, ou|", template)) == []

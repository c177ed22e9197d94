import re

import pytest

from tests.support.command import line_of, run, write
from tests.support.environments import EXAMPLES

SOURCE = """
    @triton.jit
    def floor(x):
        return tl.maximum(x, 3.0)

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 256})], key=[])
    @triton.jit
    def kernel(p, BLOCK: tl.constexpr):
        x = tl.load(p + tl.arange(0, BLOCK))
        y = floor(
            x
        )
        tl.store(p + tl.arange(0, BLOCK), y)
"""


@pytest.fixture
def opened(start, tmp_path):
    client = start()
    uri = client.open(path := write(tmp_path / "k.py", SOURCE))
    client.built(uri)
    return client, uri, path


def view(client, uri, **selection):
    return client.request("tileglass/ir", {"uri": uri, "line": 0, **selection})


def lines_from(shown, line):
    pairs = zip(shown["text"].split("\n"), shown["origins"], strict=True)
    return "\n".join(text for text, origins in pairs if line - 1 in origins)


@pytest.mark.parametrize(
    ("stage", "target"),
    [
        *((stage, "sm_80") for stage in ("source", "ttir", "ttgir", "llir", "ptx", "sass")),
        ("amdgcn", "gfx942"),
    ],
)
def test_it_is_what_the_command_prints_and_maps_helpers_to_both_lines(opened, stage, target):
    client, uri, path = opened
    shown = view(client, uri, stage=stage, target=target, config=1)
    assert shown["text"] + "\n" == run("ir", path, "--stage", stage, "--target", target, "--config", 2).stdout
    for line in (line_of(path, "tl.maximum"), line_of(path, "y = floor"), line_of(path, "y = floor") + 1):
        assert re.search("max|FMNMX|tt.call", lines_from(shown, line))
    assert "max" not in lines_from(shown, line_of(path, "tl.store")).lower()


def test_the_lens_opens_it_and_it_lists_the_choices(opened):
    client, uri, _ = opened
    shown = client.request("tileglass/ir", client.lenses(uri)[0]["command"]["arguments"][0])
    assert shown["selection"] == {"kernel": "kernel#1", "stage": "ttir", "target": "sm_90", "config": 0}
    assert shown["configs"] == ["BLOCK=64", "BLOCK=256"] and "amdgcn" not in shown["stages"]
    assert "tensor<64x" in shown["text"] and "tensor<256x" in view(client, uri, config=1)["text"]


def test_it_follows_edits_as_stale_then_refreshes_and_keeps_the_previous_build(opened):
    client, uri, _ = opened
    assert "no earlier build" in view(client, uri, previous=True)["problem"]
    client.replace(uri, "    return tl.maximum(x, 3.0)", "    x += 1\n    return tl.maximum(x, 3.0)")
    stale = view(client, uri)
    assert "stale" in stale["text"] and "tt.store" in lines_from(
        stale, line_of(client.texts[uri], "tl.store")
    )
    client.save(uri)
    client.built(uri)
    now, before = view(client, uri)["text"], view(client, uri, previous=True)["text"]
    assert "stale" not in now and "arith.addf" in now and "arith.addf" not in before


def test_a_failed_build_says_why(opened):
    client, uri, _ = opened
    client.replace(uri, "3.0", "nope")
    client.save(uri)
    client.built(uri)
    assert view(client, uri)["text"] == "// kernel has no ttir for sm_90: NameError: nope is not defined"


def test_without_a_build_it_is_the_model(start):
    client = start({"trusted": False})
    for name, line, op in (("ptodsl_rebind.py", 9, "scf.if"), ("matmul.py", 17, "tl.dot")):
        shown = view(client, client.open(EXAMPLES / name))
        assert "model" in shown["text"].split("\n")[0] and op in lines_from(shown, line)

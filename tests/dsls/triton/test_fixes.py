import pytest

from tests.support.command import check
from tests.support.fixtures import findings, fixed, triton

PRELUDE = """
    from collections import namedtuple
    Pair = namedtuple("Pair", "low high")
"""
# How the container is made, a store, what it becomes, and a read.
STORES = [
    ("(100, 101)", "t[1] = t[1] + 42  # bump", "t = (t[0], t[1] + 42)  # bump", "t[1]"),
    ("[100, 101, 102]", "t[-1] = n", "t = [t[0], t[1], n]", "t[2]"),
    ("(100,)", "t[0] *= n + 1", "t = (t[0] * (n + 1),)", "t[0]"),
    ("(1, (2, 3))", "t[1][0] = n", "t = (t[0], (n, t[1][1]))", "t[1][0]"),
    ("(1, 2)", "t[0], t[1] = t[1], t[0]", "t = (t[1], t[0])", "t[0]"),
    ("(1, 2) + (3,)", "t[1] = n", "t = t[:1] + (n,) + t[2:]", "t[1]"),
    ("Pair(n, n + 1)", "t.high += 1", "t = Pair(t.low, t.high + 1)", "t.high"),
    ("(1, 2)", "t[0] = (n +  # why\n        1)", "t = ((n +  # why\n        1), t[1])", "t[0]"),
    (
        "(1, 2)",
        "for j in tl.static_range(2):\n        t[j] += n",
        "for j in tl.static_range(2):\n        t = t[:j] + (t[j] + n,) + t[j + 1:]",
        "t[0]",
    ),
]


def kernel(made, store, read):
    return triton(f"t = {made}\nif n > 0:\n    {store}\ntl.store(out, {read})\n", PRELUDE)


@pytest.mark.parametrize(("made", "store", "rebuilt", "read"), STORES)
def test_the_container_is_rebuilt(made, store, rebuilt, read):
    assert fixed(kernel(made, store, read)) == kernel(made, rebuilt, read)


def test_every_fix_compiles(tmp_path, python):
    for number, (made, store, _, read) in enumerate(STORES):
        (tmp_path / f"k{number}.py").write_text(kernel(made, store, read))
    report = check(tmp_path, "--fix", "--python", python)
    assert report["diagnostics"] == []
    assert [k["builds"][0]["status"] for k in report["kernels"]] == ["ok"] * len(STORES)


def test_an_aggregate_is_rebuilt_and_compiles(tmp_path):
    prelude = "@triton.aggregate\nclass Cursor:\n    offset: tl.tensor\n"
    body = (
        "cursor = Cursor(n)\nfor i in range(n):\n    tl.store(out, cursor.offset)\n    cursor.offset += 2\n"
    )
    (path := tmp_path / "k.py").write_text(triton(body, prelude))
    assert check(path, "--fix")["kernels"][0]["builds"][0]["status"] == "ok"
    assert "cursor = Cursor(cursor.offset + 2)" in path.read_text()


def test_one_fix_mends_every_store_to_the_name():
    source = triton("t = (1, 2)\nt[0] = n\nif n > 0:\n    t[1] = 3\nelse:\n    t[1] = 4\ntl.store(out, t[1])")
    assert "] = " not in fixed(source)


def test_it_is_unsafe_when_another_name_holds_the_container():
    fixed(triton("t = [1, 2]\nu = t\nif n > 0:\n    t[1] = 3\ntl.store(out, t[1] + u[1])"), safe=False)


@pytest.mark.parametrize(
    ("made", "store"), [("make()", "t[0] = n"), ("(1, 2)", "t[n] = 1"), ("(1, 2)", "t[5] = 1")]
)
def test_there_is_no_fix_for_an_unknown_container_or_index(made, store):
    (finding,) = (f for f in findings(kernel(made, store, "t")) if f.code == "store-not-carried")
    assert finding.fixes == ()

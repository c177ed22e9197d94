"""The editor's results follow other files, the disk and trust."""

from tests.support.command import run, write

KERNEL = """
    from sizes import N

    # tileglass: out=*fp32
    @triton.jit
    def k(out):
        tl.static_assert(N == 1)
        tl.store(out, 1.0)
"""


def sizes(tmp_path, value):
    return write(tmp_path / "sizes.py", f"N = tl.constexpr({value})\n")


def test_a_file_that_changes_on_disk_is_followed_open_or_not(start, tmp_path):
    sizes(tmp_path, 1)
    client, path = start(), write(tmp_path / "k.py", KERNEL)
    uri = client.open(path)
    assert "✓" in client.built(uri)[0]
    sizes(tmp_path, 2)
    client.until(lambda: "✗" in client.titles(uri)[0])
    # After a checkout an editor loads the new text, and sends no save.
    path.write_text(path.read_text().replace("N == 1", "N == 2"))
    client.replace(uri, "N == 1", "N == 2")
    assert "✓" in client.built(uri)[0]


def test_a_launch_in_a_new_file_takes_the_place_of_the_guess(start, tmp_path):
    source = "@triton.jit\ndef k(out, B: tl.constexpr):\n    tl.store(out + tl.arange(0, B), 1.0)\n"
    client = start()
    uri = client.open(write(tmp_path / "k.py", source))
    assert "≈" in client.built(uri)[0]
    host = "import torch\nfrom k import k\nk[(1,)](torch.empty(8, dtype=torch.int8), 8)\n"
    ops = write(tmp_path / "ops.py", host, header="")
    client.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": ops.as_uri(), "type": 1}]})
    client.until(lambda: "✓" in client.titles(uri)[0])
    ops_uri = client.open(ops)
    client.replace(ops_uri, "int8), 8", "int8), 8, num_ctas='two'")
    assert "stale" in client.titles(uri)[0]
    client.save(ops_uri)
    assert "✗" in client.built(uri)[0]
    (refusal,) = client.until(lambda: client.diagnostics(ops_uri))
    assert refusal["range"]["start"]["line"] == 2 and refusal["severity"] == 1


def test_opening_a_file_that_git_ignores_builds_its_launch(start, tmp_path):
    source = "@triton.jit\ndef k(out, B: tl.constexpr):\n    tl.store(out + tl.arange(0, B), 1.0)\n"
    host = "import torch\nfrom k import k\nk[(1,)](torch.empty(8, dtype=torch.int8), 8)\n"
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / ".gitignore").write_text("try_*.py\n")
    ignored, client = write(tmp_path / "try_it.py", host, header=""), start()
    uri = client.open(write(tmp_path / "k.py", source))
    assert "≈" in client.built(uri)[0]
    client.diagnostics(client.open(ignored))
    assert "✓" in client.built(uri)[0]


def test_opening_a_helper_with_restored_edits_builds_its_users_again(start, tmp_path):
    helper, client = sizes(tmp_path, 1), start()
    uri = client.open(write(tmp_path / "k.py", KERNEL))
    assert "✓" in client.built(uri)[0]
    client.diagnostics(client.open(helper, helper.read_text().replace("(1)", "(2)")))
    assert "✗" in client.built(uri)[0]


def test_ir_that_is_asked_for_right_after_opening_is_the_compilers(start, tmp_path):
    sizes(tmp_path, 1)
    client = start()
    uri = client.open(write(tmp_path / "k.py", KERNEL))
    assert "tt.store" in client.request("tileglass/ir", {"uri": uri, "line": 8})["text"]


def marking(tmp_path, name):
    """A module whose constant leaves a mark each time that it is worked out."""
    mark = tmp_path / "ran"
    write(tmp_path / name, f"N = tl.constexpr(open({str(mark)!r}, 'w').write('x'))\n")
    return mark


def test_trust_that_is_withdrawn_while_a_file_is_half_typed_stays_withdrawn(start, tmp_path):
    mark, client = marking(tmp_path, "sizes.py"), start()
    uri = client.open(write(tmp_path / "k.py", KERNEL))
    client.built(uri)
    mark.unlink()
    client.replace(uri, "from sizes", "def half(\nfrom sizes")
    client.notify("workspace/didChangeConfiguration", {"settings": {"tileglass": {"trusted": False}}})
    client.replace(uri, "def half(\n", "")
    view = client.request("tileglass/ir", {"uri": uri, "line": 8, "stage": "ptx"})
    assert "model" in view["text"] and not mark.exists()
    client.until(lambda: "untrusted" in client.titles(uri)[0])


def test_a_helper_in_a_revoked_folder_is_not_run_even_for_an_explicit_compile(tmp_path):
    mark = marking(tmp_path, "vendor/sizes.py")
    path = write(tmp_path / "k.py", KERNEL.replace("from sizes", "from vendor.sizes"))
    run("trust", "--revoke", tmp_path / "vendor")
    assert "chosen not to trust" in run("check", "--compile", "ir", path).stdout and not mark.exists()
    run("trust", tmp_path / "vendor")
    assert "✓" in run("check", "--compile", "ir", path).stdout and mark.exists()

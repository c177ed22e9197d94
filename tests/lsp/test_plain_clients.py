"""A file that does not parse, and clients that read no Markdown or pass options of their own."""

from tests.support.command import line_of, write
from tests.support.environments import TILEGLASS
from tileglass.ide.hover import markdown

KERNEL = """
    # tileglass: out=*fp32, n=i32
    @triton.jit
    def kernel(out, n):
        if n > 0:
            tl.store(out, 1.0)
"""


def test_a_syntax_error_is_told_on_opening_and_saving_but_not_while_typing(start, tmp_path):
    client = start({"trusted": False})
    path = write(tmp_path / "k.py", KERNEL.replace("n > 0", "n >"))
    uri = client.open(path)
    (found,) = client.diagnostics(uri)
    assert (found["code"], found["severity"]) == ("unparsable-file", 3)
    assert found["range"]["start"]["line"] == line_of(path, "n >") - 1
    client.replace(uri, "n >", "n > 0")
    assert client.diagnostics(uri) == []
    client.replace(uri, "n > 0", "n <")
    assert client.diagnostics(uri) == []
    client.save(uri)
    client.until(lambda: client.published[uri]["diagnostics"])
    assert [found["code"] for found in client.diagnostics(uri)] == ["unparsable-file"]


def test_a_hover_in_plain_text_has_no_marks(start, tmp_path):
    client = start(hover_format="plaintext")
    uri = client.open(write(tmp_path / "k.py", KERNEL))
    client.built(uri)
    region, table = client.hover(uri, "if n"), client.hover(uri, "kernel(")
    assert "scf.if" in region and "regs" in table
    assert [mark for mark in ("`", "**", "| ") if mark in region + table] == []


def test_plain_text_keeps_the_users_own_marks():
    table = markdown.table(["name", "value"], [[markdown.code("a | b"), f"**{markdown.code('2 ** `n`')}**"]])
    assert markdown.plain(table) == "name   value\na | b  2 ** `n`"


def test_a_client_may_pass_stdio(start, tmp_path):
    client = start({"trusted": False}, command=[TILEGLASS, "serve", "--stdio"])
    assert client.diagnostics(client.open(write(tmp_path / "k.py", KERNEL))) == []

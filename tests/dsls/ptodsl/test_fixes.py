import pytest

from tests.support.fixtures import findings, fixed, ptodsl

FAULTY = """
    x = pto.const(0, dtype=pto.i32)
    with pto.if_(n > 0) as br, br.then_:  # positive
        # the new count
        x = n + 1  # one more
    scalar.store(x, out, 0)
"""
MENDED = """
    x = pto.const(0, dtype=pto.i32)
    with pto.if_(n > 0) as br:  # positive
        with br.then_:
            # the new count
            br.assign(x=n + 1)  # one more
        with br.else_:
            br.assign(x=x)
    x = br.x
    scalar.store(x, out, 0)
"""


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("    ", "\t"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("x", "größe"),
        lambda text: text.replace("import pto,", "import pto as P,").replace("pto.", "P."),
    ],
    ids=["plain", "crlf", "tabs", "bom", "no last newline", "non-ascii", "alias"],
)
def test_the_fix_keeps_comments_and_layout(saved):
    assert fixed(saved(ptodsl(FAULTY))) == saved(ptodsl(MENDED))


def test_a_name_that_the_branch_goes_on_using_is_saved_first():
    before = """
        x = n
        with pto.if_(n > 0) as br:
            with br.then_:
                x = n + 1
                scalar.store(x, out, 1)
        scalar.store(x, out, 0)
    """
    after = """
        x = n
        old_x = x
        with pto.if_(n > 0) as br:
            with br.then_:
                x = n + 1
                scalar.store(x, out, 1)
                br.assign(x=x)
            with br.else_:
                br.assign(x=old_x)
        x = br.x
        scalar.store(x, out, 0)
    """
    assert fixed(ptodsl(before)) == ptodsl(after)


def test_an_existing_assign_is_extended():
    result = fixed(
        ptodsl("""
            x = n
            with pto.if_(n > 0) as br:
                with br.then_:
                    br.assign(y=n)
                with br.else_:
                    x = n * 2
                    br.assign(y=n + 1)
            scalar.store(x + br.y, out, 0)
        """)
    )
    assert "br.assign(y=n, x=x)" in result and "br.assign(y=n + 1, x=x)" in result


def test_a_leak_into_the_other_branch_is_stopped():
    result = fixed(
        ptodsl("""
            x = n
            with pto.if_(n > 0) as br:
                with br.then_:
                    x = n * 2
                    br.assign(x=x)
                with br.else_:
                    br.assign(x=x)
            x = br.x
            scalar.store(x, out, 0)
        """)
    )
    assert "with br.else_:\n            x = old_x\n" in result
    assert result.count("x = br.x") == 1


def test_a_loop_is_given_a_carry_and_keeps_its_index():
    before = """
        offset = n
        with pto.for_(0, n, step=1) as i:
            offset = offset + 4
            scalar.store(offset, out, i)
    """
    result = fixed(ptodsl(before))
    assert ".carry(offset=offset) as loop:\n        i = loop.iv\n        offset = loop.offset\n" in result
    assert "loop.update(offset=offset)" in result


def test_a_name_that_the_handle_reserves_gets_another_key():
    result = fixed(ptodsl(FAULTY).replace("x", "_x"))
    assert "br.assign(new__x=n + 1)" in result and "_x = br.new__x" in result


def test_a_string_that_spans_lines_is_not_indented():
    result = fixed(ptodsl(FAULTY).replace("# the new count", 'pto.print("""a\nb""")'))
    assert '"""a\nb"""' in result


def test_choosing_a_type_for_two_literals_is_unsafe():
    source = ptodsl(FAULTY.replace("pto.const(0, dtype=pto.i32)", "0").replace("n + 1", "1"))
    assert "br.assign(x=pto.const(1, dtype=pto.i32))" in fixed(source, safe=False)


@pytest.mark.parametrize("first", ["pass", "x = pto.const(0)", "x = None"], ids=["unbound", "index", "none"])
def test_there_is_no_fix_when_the_else_side_has_nothing_of_the_same_type(first):
    (finding,) = findings(ptodsl(FAULTY.replace("x = pto.const(0, dtype=pto.i32)", first)))
    assert finding.fixes == ()

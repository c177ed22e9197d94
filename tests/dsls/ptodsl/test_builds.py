"""The PTODSL driver, on a stand-in: no package index has the real one."""

import sys
from pathlib import Path

import pytest

from tests.support.command import check, faults, line_of, only_build, run, write

SOURCE = """
    from ptodsl import pto

    @pto.jit(target="a5")
    def kernel(n: pto.i32, *, STEP=1):
        x = pto.const(0, dtype=pto.i32)
        with pto.if_(n > 0) as br, br.then_:
            {}
        pto.keep(x)
"""


@pytest.fixture
def pto(tmp_path):
    stand_in = Path(__file__).with_name("stand_in")
    script = f'#!/bin/sh\nPYTHONPATH={stand_in} exec {sys.executable} -B "$@"\n'
    (python := write(tmp_path / "python", script, header="")).chmod(0o755)
    return python


def kernel(tmp_path, line):
    return write(tmp_path / "k.py", SOURCE.format(line), header="")


def test_the_status_claims_only_the_trace_and_hover_shows_its_region(start, tmp_path, pto):
    client = start({"trusted": True, "python": str(pto)})
    uri = client.open(path := kernel(tmp_path, "pto.keep(n + STEP)"))
    assert client.built(uri) == ["a5 ✓ traces and verifies"]
    hover = client.hover(uri, "if_")
    assert "scf.if" in hover and "pto.keep" in hover and "PTODSL, a5" in hover and "model" not in hover
    became = run("ir", f"{path}:{line_of(path, 'n + STEP')}", "--python", pto).stdout
    assert "arith.addi" in became and "arith.cmpi" not in became


def test_a_pin_gives_a_constant(tmp_path, pto):
    path = kernel(tmp_path, "pto.keep(n + STEP)")
    path.write_text(path.read_text().replace("@pto", "# tileglass: STEP=77\n@pto"))
    assert "arith.constant 77" in run("ir", path, "--python", pto).stdout


def test_the_target_may_be_named_by_a_constant(tmp_path, pto):
    path = kernel(tmp_path, "pto.keep(n)")
    path.write_text(path.read_text().replace('@pto.jit(target="a5")', 'NPU = "a3"\n@pto.jit(target=NPU)'))
    assert only_build(check(path, "--python", pto))["target"] == "a3"


def test_an_error_stands_on_its_line(tmp_path, pto):
    path = kernel(tmp_path, "pto.kepe(n)")
    (found,) = faults(check(path, "--python", pto))
    assert (found["code"], found["line"]) == ("compile-error", line_of(path, "kepe"))


def test_an_error_of_the_rewrite_stands_on_its_statement(tmp_path, pto):
    path = kernel(tmp_path, "for i in range(n): pto.keep(n)  # refused")
    (found,) = faults(check(path, "--python", pto))
    assert (found["code"], found["line"]) == ("compile-error", line_of(path, "refused"))


@pytest.mark.parametrize(("line", "status"), [("x = n", "ok"), ("x = n + 1", "error")])
def test_a_finding_of_the_source_stands_once_whatever_the_trace_says(tmp_path, pto, line, status):
    report = check(kernel(tmp_path, line), "--python", pto)
    assert only_build(report)["status"] == status
    assert [d["code"] for d in report["diagnostics"]] == ["rebind-without-yield"]


def test_a_dominance_error_gets_the_use_and_the_definition(tmp_path, pto):
    path = kernel(tmp_path, "x = n + 1  # tileglass: ignore[rebind-without-yield]")
    (found,) = faults(check(path, "--python", pto))
    assert found["line"] == line_of(path, "keep(x)")
    assert [related["line"] for related in found["related"]] == [line_of(path, "n + 1")]


def test_without_it_the_status_says_where_it_comes_from(tmp_path):
    build = only_build(check(kernel(tmp_path, "pass"), statuses=[2]))
    assert build["status"] == "unavailable" and "PTOAS" in build["reason"]

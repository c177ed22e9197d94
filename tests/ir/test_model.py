import asyncio

import pytest

from tests.support.fixtures import last_flow, ptodsl, triton
from tests.support.pto_programs import program
from tests.support.pto_stand_in import DominanceError, compiled
from tileglass.builds.builder import Builder
from tileglass.ir.model.lowering import lower


def models(sources, meant):
    """MLIR's report on the model of each source's last function."""

    async def build():
        builder = Builder()
        flows = [last_flow(source) for source in sources]
        try:
            return [(await builder.workers.ask_mlir(lower(flow, meant).job))[1] for flow in flows]
        finally:
            await builder.close()

    return asyncio.run(build())


def breaks_dominance(source):
    try:
        compiled(source)
    except DominanceError:
        return True
    return False


def test_the_model_breaks_dominance_exactly_when_tracing_does():
    sources = [program(seed)[0] for seed in range(40)]
    expected = [breaks_dominance(source) for source in sources]
    assert ["error" in report for report in models(sources, meant=False)] == expected
    assert set(expected) == {True, False}


def test_what_was_meant_always_verifies():
    reports = models([program(seed, native=True)[0] for seed in range(40)], meant=True)
    assert [report.get("error") for report in reports] == [None] * 40


def test_explicit_merges_and_carries_are_the_regions_results():
    source = ptodsl("""
        with pto.for_(0, n, step=1).carry(total=n) as loop:
            with pto.if_(n > 0) as br:
                with br.then_:
                    br.assign(step=1)
                with br.else_:
                    br.assign(step=n)
            loop.update(total=loop.total + br.step)
        scalar.store(loop.final("total"), out, 0)
    """)
    (report,) = models([source], meant=False)
    assert "error" not in report
    assert "%step = scf.if" in report["ir"]["model"] and "iter_args(%total" in report["ir"]["model"]


def test_odd_python_still_gives_a_valid_model():
    source = triton("""
        größe, (a, *b) = n, f(n)
        big = 1 << 80
        t = (1e999, -3, "s\\"", None)
        while größe < 10 and not a:
            größe //= 2.5
            if größe:
                break
        for i in tl.range(n, big, -1):
            t = (t[0], i, [x for x in b], lambda: 0)
        tl.store(out, t[1] if a else größe)
    """)
    (report,) = models([source], meant=False)
    assert "error" not in report and "scf.while" in report["ir"]["model"]


@pytest.mark.parametrize("bounds", ["*bounds", "**bounds", f"0, 1{'0' * 400}, 1"], ids=["*", "**", "huge"])
def test_a_loop_whose_bounds_cannot_be_read_still_gives_a_valid_model(bounds):
    source = f"from mlir.dialects import scf\ndef build(bounds):\n    for i in scf.for_({bounds}):\n"
    (report,) = models([f"{source}        scf.yield_([])\n"], meant=False)
    assert "error" not in report and "scf.for" in report["ir"]["model"]

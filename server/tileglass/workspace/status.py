"""A build's status in one line, for a lens and for the terminal."""

from __future__ import annotations

from tileglass.core import Build, Status

_FAILED = {
    Status.ERROR: "✗ does not compile",
    Status.CRASHED: "✗ compiler crashed",
    Status.TIMEOUT: "✗ timeout",
    Status.UNDETERMINED: "? undetermined",
    Status.UNAVAILABLE: "? unavailable",
}


def byte_size(count: int) -> str:
    return f"{count} B" if count < 1024 else f"{count / 1024:.1f}".removesuffix(".0") + " KiB"


def status_line(build: Build) -> str:
    target = build.specialization.target
    if build.status is not Status.OK:
        return f"{target} {_FAILED[build.status]}"
    guessed = ["guessed arguments"] if build.specialization.guessed else []
    if (used := build.resources) is None:
        return " · ".join([f"{target} ✓ passes the front end", *guessed])
    return " · ".join(
        [
            f"{target} {'✓' if used.fits else '✗'} {used.registers} regs",
            f"{byte_size(used.spill_bytes)} spilled" if used.spill_bytes else "no spills",
            f"{byte_size(used.shared_bytes)} of {byte_size(used.shared_limit)} shared",
            *guessed,
        ]
    )


def provenance(build: Build) -> str:
    """Such as "Triton 3.9.0, sm_90"."""
    compiler = build.compiler or ""
    return f"{compiler[:1].upper()}{compiler[1:]}, {build.specialization.target}"

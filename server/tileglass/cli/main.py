"""The `tileglass` command. Each subcommand imports what it needs, which keeps start-up short."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tileglass.base.errors import UserError
from tileglass.launches.results import Depth
from tileglass.launches.targets import TARGETS

if TYPE_CHECKING:
    from tileglass.config.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])


def _rule_name(given: str) -> str:
    """Checks a rule's code or a group's name. Unlike `click.Choice`, it loads the rules only when used."""
    from tileglass.dsls.registry import RULES

    try:
        RULES.named(given)
    except UserError as error:
        raise click.BadParameter(str(error)) from error
    return given


class _Stage(click.Choice[str]):
    """The stages of IR, which are looked up only when they are needed, since that loads the DSLs."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @property
    def choices(self) -> Sequence[str]:  # type: ignore[override]
        from tileglass.dsls.stages import STAGES

        return list(STAGES)


class _Commands(click.Group):
    """The group of subcommands. It turns a `UserError` into a message and the exit status 2."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tileglass")
def main() -> None:
    """Faults, IR and GPU cost of Python accelerator kernels, with no GPU."""
    # Windows gives a pipe an encoding that has no tick, and whatever reads our JSON expects UTF-8.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _build_options(command: Command) -> Command:
    python = click.option("--python", metavar="EXE", help="The interpreter that holds the DSL.")
    target = click.option(
        "--target", "targets", type=click.Choice(list(TARGETS)), multiple=True, help="A GPU; may be repeated."
    )
    return python(target(command))


_config_option = click.option(
    "--config", type=click.IntRange(1), metavar="N", help="Which launch or autotune configuration, from 1."
)
_all_configs_option = click.option(
    "--all-configs", is_flag=True, help="Build every autotune configuration, not just the first."
)
_findings_format_option = click.option(
    "--format", "style", type=click.Choice(["text", "json", "github", "sarif"]), default="text"
)
_table_format_option = click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")


def _rule_options(command: Command) -> Command:
    for name, effect in (
        ("--ignore", "Never report this"),
        ("--extend-select", "Also report this, which is off by default"),
        ("--select", "Report only this"),
    ):
        command = click.option(
            name, metavar="RULE", type=_rule_name, multiple=True, help=f"{effect}; may be repeated."
        )(command)
    return command


def _settings(python: str | None, targets: tuple[str, ...], consent: bool) -> Settings:
    from tileglass.builds.processes.interpreters import interpreter_path
    from tileglass.config.settings import Settings

    path = interpreter_path(python, Path.cwd()) if python else None
    if path and not Path(path).is_file():
        raise click.BadParameter(f"there is no interpreter at {python}", param_hint="--python")
    return Settings(tuple(dict.fromkeys(targets)) or None, path, consent or None)


def _with_rules(
    settings: Settings, select: tuple[str, ...], extend_select: tuple[str, ...], ignore: tuple[str, ...]
) -> Settings:
    """Returns `settings` with the choice of rules. An option that is not given leaves it to the project."""
    return replace(
        settings, select=select or None, extend_select=extend_select or None, ignore=ignore or None
    )


@main.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="Accepted for clients that pass it.")
def serve() -> None:
    """Run the language server on standard input and output."""
    from tileglass.lsp import server

    server.serve()


@main.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--compile",
    "depth",
    type=click.Choice([depth.value for depth in Depth]),
    help="How far to compile; `none` runs no code. The default is `gpu` in a trusted folder.",
)
@_all_configs_option
@_findings_format_option
@click.option("--fix", is_flag=True, help="Apply safe fixes.")
@click.option("--unsafe-fixes", is_flag=True, help="With --fix or --diff, include unsafe fixes.")
@click.option("--diff", is_flag=True, help="Print the fixes as a diff, and change nothing.")
@_rule_options
@_build_options
def check(
    paths: tuple[Path, ...],
    depth: str | None,
    all_configs: bool,
    style: str,
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    select: tuple[str, ...],
    extend_select: tuple[str, ...],
    ignore: tuple[str, ...],
    python: str | None,
    targets: tuple[str, ...],
) -> None:
    """Report the faults and the GPU status of the kernels in files and folders."""
    from tileglass.cli.check import CheckOptions, run_check

    if unsafe_fixes and not (fix or diff):
        raise click.UsageError("--unsafe-fixes goes with --fix or --diff")
    settings = _settings(python, targets, consent=depth is not None)
    settings = _with_rules(settings, select, extend_select, ignore)
    options = CheckOptions(settings, Depth(depth or Depth.GPU), all_configs, style, fix, unsafe_fixes, diff)
    sys.exit(run_check(list(paths) or [Path()], options))


class _ProgramCommand(click.Command):
    """A command whose own options end at `-m`, as Python's do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with_values = {name for p in self.params if not getattr(p, "is_flag", True) for name in p.opts}
        position = 0
        while position < len(args) and args[position].startswith("--") and args[position] != "--":
            position += 2 if args[position] in with_values else 1
        if args[position : position + 1] == ["-m"]:
            args = [*args[:position], "--", *args[position:]]
        return super().parse_args(ctx, args)


@main.command(cls=_ProgramCommand, context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, metavar="(SCRIPT | -m MODULE) [ARG]...")
@click.option(
    "--compile",
    "depth",
    type=click.Choice([depth.value for depth in Depth]),
    default=Depth.GPU.value,
    help="How far to compile what is launched. The default is `gpu`; `none` only records.",
)
@_all_configs_option
@_findings_format_option
@click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    default=600,
    metavar="SECONDS",
    help="Stop the program after this long. The default is 600.",
)
@click.option(
    "--memory-limit",
    type=click.FloatRange(0, min_open=True),
    metavar="GIB",
    help="Stop the program if it takes more. The default is half of this machine's memory.",
)
@_rule_options
@_build_options
def run(
    command: tuple[str, ...],
    depth: str,
    all_configs: bool,
    style: str,
    time_limit: float,
    memory_limit: float | None,
    select: tuple[str, ...],
    extend_select: tuple[str, ...],
    ignore: tuple[str, ...],
    python: str | None,
    targets: tuple[str, ...],
) -> None:
    """Run a program on a pretend GPU, record its launches, and check each. Kernels compute nothing."""
    from tileglass.cli.run import RunOptions, run_and_check

    if command in ((), ("-m",)):
        raise click.UsageError("name a script, or a module after -m")
    if command[0] != "-m" and not Path(command[0]).is_file():
        raise click.UsageError(f"there is no script at {command[0]}")
    settings = _settings(python, targets, consent=True)
    settings = _with_rules(settings, select, extend_select, ignore)
    memory_bytes = int(memory_limit * 2**30) if memory_limit else None
    options = RunOptions(settings, Depth(depth), all_configs, style, time_limit, memory_bytes)
    sys.exit(run_and_check(command, options))


@main.command()
@click.argument("place", metavar="FILE[:LINE]")
@click.option("--kernel", metavar="NAME", help="The default is every kernel in the file.")
@click.option(
    "--stage", type=_Stage(), help="The default is the last before the GPU matters, or else the model."
)
@_config_option
@_build_options
def ir(
    place: str,
    kernel: str | None,
    stage: str | None,
    config: int | None,
    python: str | None,
    targets: tuple[str, ...],
) -> None:
    """Print a kernel's IR, or just what one line became. This runs the kernel's code."""
    from tileglass.cli.ir import run_ir

    sys.exit(run_ir(place, kernel, stage, config or 1, _settings(python, targets, consent=True)))


@main.command()
@click.argument("place", metavar="FILE[:LINE]")
@click.option("--kernel", metavar="NAME", help="Needed if the file has several.")
@_config_option
@click.option("--pipeline", metavar="TEXT", help="For an .mlir file, such as 'canonicalize,cse'.")
@_table_format_option
@click.option("--diff", type=click.IntRange(1), metavar="N", help="Print what pass N changed.")
@click.option("--reproducer", is_flag=True, help="Write a file that shows the failure, for a bug report.")
@_build_options
def passes(
    place: str,
    kernel: str | None,
    config: int | None,
    pipeline: str | None,
    style: str,
    diff: int | None,
    reproducer: bool,
    python: str | None,
    targets: tuple[str, ...],
) -> None:
    """List the compiler's passes and what each did; with LINE, those that changed that line's ops."""
    from tileglass.cli.passes import PassOptions, run_passes

    settings = _settings(python, targets, consent=True)
    sys.exit(run_passes(place, PassOptions(settings, kernel, config or 1, pipeline, style, diff, reproducer)))


@main.command()
@click.argument("place", metavar="FILE[:LINE]")
@click.option("--kernel", metavar="NAME", help="The default is every kernel in the file.")
@_config_option
@_table_format_option
@_build_options
def cost(
    place: str,
    kernel: str | None,
    config: int | None,
    style: str,
    python: str | None,
    targets: tuple[str, ...],
) -> None:
    """Print what each line of a kernel costs on a GPU. This runs the kernel's code."""
    from tileglass.cli.cost import CostOptions, run_cost

    sys.exit(run_cost(place, CostOptions(_settings(python, targets, consent=True), kernel, config, style)))


@main.command()
@click.argument("rule")
def explain(rule: str) -> None:
    """Explain a diagnostic by its code, or each of a group."""
    from tileglass.dsls.registry import RULES

    rules = RULES.named(rule)
    if rules[0].group == rule:
        click.echo(f"# {rule}\n\nThis name stands for the {len(rules)} rules below.\n")
    click.echo("\n".join(each.explanation for each in rules), nl=False)


@main.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path), default=".")
@_build_options
def doctor(path: Path, python: str | None, targets: tuple[str, ...]) -> None:
    """Say which compilers, targets, settings and trust apply to a file or folder."""
    from tileglass.cli.doctor import run_doctor

    run_doctor(path, _settings(python, targets, consent=False))


@main.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--revoke", is_flag=True, help="Stop building in it.")
def trust(folder: Path, revoke: bool) -> None:
    """Allow builds, which run code, in a folder and those below it."""
    from tileglass.config.trust import remember

    remember(folder, not revoke)
    click.echo(f"{folder.resolve()} is {'not ' if revoke else ''}trusted")

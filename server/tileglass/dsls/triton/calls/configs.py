"""Reads the lists of configurations and names that Triton's decorators get, as far as they are spelt out."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace

from tileglass.base.immutable import immutable
from tileglass.project.host_code import HostExpression, returned_by
from tileglass.syntax import ast_utils

_CONFIG = ("triton.Config", "triton.runtime.Config", "triton.runtime.autotuner.Config")
_OPTIONS = ("num_warps", "num_stages", "num_ctas")
"""A configuration always passes these, unless it is given None for them."""
_DEEPEST = 8


@immutable
class Entry:
    """One entry of a dict with a literal key. `key` is the string, or the keyword of `dict(...)`."""

    name: str
    key: ast.expr | ast.keyword
    value: HostExpression


@immutable
class Config:
    """One call of `triton.Config`, which makes many configurations if it is in a loop."""

    call: HostExpression
    entries: tuple[Entry, ...]
    """The entries of its dict."""
    options: dict[str, HostExpression]
    """Its other arguments, by name."""
    is_whole: bool
    """Whether it has no other entries and arguments than these."""
    loops: tuple[HostExpression, ...] = ()
    """The comprehensions around it."""

    @property
    def names(self) -> set[str]:
        """The keywords that it surely adds to a launch."""
        given = {name: value.node for name, value in self.options.items()}
        options = (
            name
            for name in _OPTIONS
            if not ast_utils.is_none(given.get(name)) and (self.is_whole or name in given)
        )
        return {*(entry.name for entry in self.entries), *options}


@immutable
class Configs:
    """What is known of a list of configurations."""

    known: tuple[Config, ...] = ()
    is_whole: bool = False
    """Whether every configuration comes from one of `known`."""
    has_several: bool = False
    """Whether there are surely two or more, so that the tuner has something to time."""


def read_entries(table: HostExpression) -> tuple[tuple[Entry, ...], bool]:
    """The entries of a dict that have literal keys, and whether those are all."""
    table = table.followed()
    match table.node:
        case ast.Dict(keys, values):
            entries = [
                Entry(key.value, key, table.part(value))
                for key, value in zip(keys, values, strict=True)
                if isinstance(key, ast.Constant) and isinstance(key.value, str)
            ]
            return tuple(entries), len(entries) == len(keys)
        case ast.Call(_, arguments, keywords) if table.callee == "dict":
            entries = [Entry(each.arg, each, table.part(each.value)) for each in keywords if each.arg]
            return tuple(entries), not arguments and len(entries) == len(keywords)
    return (), False


def names_listed(listed: HostExpression | None) -> list[tuple[str, HostExpression]]:
    """The strings that a list of names spells out, each with its literal."""
    if listed is None:
        return []
    listed = listed.followed()
    elements = listed.node.elts if isinstance(listed.node, ast.List | ast.Tuple | ast.Set) else []
    literals = (each for each in elements if isinstance(each, ast.Constant))
    return [(each.value, listed.part(each)) for each in literals if isinstance(each.value, str)]


def read_configs(listed: HostExpression, depth: int = 0) -> Configs:
    """The configurations in an expression: a list, a comprehension, a name or a call of a factory."""
    if depth > _DEEPEST:
        return Configs()
    listed = listed.followed()
    match listed.node:
        case ast.Call() if listed.callee in _CONFIG:
            return Configs((_config(listed),), is_whole=True)
        case ast.List(parts) | ast.Tuple(parts) if parts:
            return _joined(read_configs(listed.part(part), depth + 1) for part in parts)
        case ast.Starred(part):
            return read_configs(listed.part(part), depth + 1)
        case ast.BinOp(left, ast.Add(), right):
            return _joined(read_configs(listed.part(part), depth + 1) for part in (left, right))
        case ast.IfExp(_, chosen, otherwise):
            return _either([read_configs(listed.part(part), depth + 1) for part in (chosen, otherwise)])
        case ast.ListComp(element, generators) | ast.GeneratorExp(element, generators):
            made = read_configs(listed.inside(element), depth + 1)
            is_once = all(
                ast_utils.length(listed.part(each.iter).followed().node) == 1 for each in generators
            )
            known = tuple(replace(config, loops=(*config.loops, listed)) for config in made.known)
            return Configs(known, made.is_whole, bool(known) and not is_once)
        case ast.Call(_, [part]) if listed.callee in ("list", "tuple"):
            return read_configs(listed.part(part), depth + 1)
        case ast.Call(_, [_, part]) if listed.callee == "filter":
            return read_configs(listed.part(part), depth + 1)
        case ast.Call():
            return _returned(listed, depth)
    return _appended(listed, depth)


def _config(call: HostExpression) -> Config:
    assert isinstance(call.node, ast.Call)
    given = dict(zip(("kwargs", *_OPTIONS), ast_utils.positional(call.node), strict=False))
    given |= {each.arg: each.value for each in call.node.keywords if each.arg}
    is_spelt_out = len(given) == len(call.node.args) + len(call.node.keywords)
    entries, is_whole = read_entries(call.part(given.pop("kwargs"))) if "kwargs" in given else ((), False)
    options = {name: call.part(value) for name, value in given.items()}
    return Config(call, entries, options, is_whole and is_spelt_out)


def _returned(call: HostExpression, depth: int) -> Configs:
    """What a factory returns. One that chooses by its arguments may serve other kernels, and is not read."""
    assert isinstance(call.node, ast.Call)
    factory = call.part(call.node.func).function()
    if factory is None or any(not (name or "").startswith("functools.") for name, _ in factory.decorators):
        return Configs()
    if factory.scope.arguments:
        tests = (node.test for node in ast_utils.walk(factory.node) if isinstance(node, ast.If | ast.IfExp))
        if next(tests, None):
            return Configs()
    return _either([read_configs(each, depth + 1) for each in returned_by(factory, call.project)])


def _appended(name: HostExpression, depth: int) -> Configs:
    """The configurations of a list that starts empty and grows by `append` alone."""
    binding = name.binding()
    if binding is None or (start := binding.value) is None or ast_utils.length(start.node) != 0:
        return Configs()
    parts = []
    for statement in binding.changes:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "append"), [added])):
                config = binding.expression(added)
                made = read_configs(config, depth + 1)
                is_in_loop = any(isinstance(outer, ast.For) for outer in config.enclosing())
                parts.append(replace(made, has_several=is_in_loop and bool(made.known)))
            case _:
                parts.append(Configs())
    return _joined(parts)


def _joined(parts: Iterable[Configs]) -> Configs:
    parts = list(parts)
    return Configs(
        tuple(config for part in parts for config in part.known),
        bool(parts) and all(part.is_whole for part in parts),
        any(part.has_several for part in parts) or sum(bool(part.known) for part in parts) > 1,
    )


def _either(choices: list[Configs]) -> Configs:
    """One of several lists. It has several configurations if it does on some machine."""
    return replace(_joined(choices), has_several=any(choice.has_several for choice in choices))

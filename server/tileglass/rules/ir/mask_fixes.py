"""Fixes that give an access a mask which the kernel already has."""

from __future__ import annotations

import ast

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit
from tileglass.project.slicing.anchors import Anchor
from tileglass.rules.ir.places import called_name
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.call_edits import with_argument
from tileglass.syntax.editing.rewrite import operand


def mask_of(access: Anchor) -> ast.expr | None:
    """The mask that a load, a store or an atomic is given."""
    if not isinstance(access.node, ast.Call):
        return None
    return ast_utils.argument(access.node, 1 if called_name(access.node, access) == "load" else 2, "mask")


def borrow_mask(access: Anchor | None, sibling: Anchor | None) -> Fix | None:
    """Gives an access its sibling's mask, if the names in that mean the same at the access."""
    if access is None or sibling is None or sibling.function is not access.function:
        return None
    mask = mask_of(sibling)
    if mask is None or not holds_at(access, mask, sibling.node.lineno):
        return None
    return _add_mask(access, mask)


def use_idle_mask(access: Anchor | None) -> Fix | None:
    """Gives an access the one comparison that its function computes before it, and never uses."""
    if access is None:
        return None
    body = access.function.node.body
    used = {
        n.id
        for s in body
        for n in ast_utils.walk(s)
        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    }
    idle = [
        statement.targets[0]
        for statement in ast_utils.statements(body)
        if isinstance(statement, ast.Assign)
        and isinstance(statement.targets[0], ast.Name)
        and statement.targets[0].id not in used
        and statement.lineno < access.statement.lineno
        and _is_comparison(statement.value)
    ]
    return (
        _add_mask(access, idle[0])
        if len(idle) == 1 and holds_at(access, idle[0], access.node.lineno)
        else None
    )


def _is_comparison(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
        return _is_comparison(node.left) or _is_comparison(node.right)
    return isinstance(node, ast.Compare)


def holds_at(access: Anchor, mask: ast.expr, line: int) -> bool:
    """Whether each local in a mask is bound on the way to an access, and unchanged since a line."""
    function, here = access.function, access.statement.lineno
    first, last = sorted((line, here))
    around = [function.node, *ast_utils.statements_covering(function.node.body, here)]
    blocks = [
        block
        for each in around
        for block in ([each.body] if each is function.node else ast_utils.blocks(each))
    ]
    own = [block for block in blocks if block and block[0].lineno <= here <= ast_utils.last_line(block[-1])]
    earlier = [s for block in own for s in block if s.lineno < here]
    bound = {*function.scope.arguments, *(name for s in earlier for name in _assigned(s))}
    changed = {
        n for s in ast_utils.statements(function.node.body) if first <= s.lineno < last for n in _assigned(s)
    }
    names = ast_utils.names_in(mask) & {*function.scope.bindings, *function.scope.arguments}
    return names <= bound and names.isdisjoint(changed)


def _assigned(statement: ast.stmt) -> set[str]:
    return {name for target in ast_utils.targets(statement) for name in ast_utils.names_in(target)}


def _add_mask(access: Anchor, mask: ast.expr) -> Fix | None:
    """The fix is unsafe, since only the author knows which lanes were meant."""
    text, own = access.function.module.text, mask_of(access)
    name = called_name(access.node, access)
    takes_mask = name in ("load", "store") or (name.startswith("atomic_") and name != "atomic_cas")
    if not takes_mask or mask.lineno != mask.end_lineno:
        return None
    if own is None or (isinstance(own, ast.Constant) and own.value is None):
        assert isinstance(access.node, ast.Call)
        keyword = f"mask={text.of(mask)}"
        edit = Edit(text.span(own), text.of(mask)) if own else with_argument(text, access.node, None, keyword)
        return Fix(f"Add `{keyword}`", (edit,), safe=False)
    if ast.dump(own) == ast.dump(mask):
        return None
    edit = Edit(text.span(own), f"{operand(text, own)} & {operand(text, mask)}")
    return Fix(f"Add `{text.of(mask)}` to the mask", (edit,), safe=False)

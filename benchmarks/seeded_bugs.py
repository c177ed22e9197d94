"""Seeds one bug at a time into real kernels that build, and counts those that are reported.

    uv run python -m benchmarks.seeded_bugs [KERNELS]

A misspelling needs an error on its line. A swapped axis needs any new diagnostic in its kernel.
"""

import ast
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.corpus import TRITON, kernel_files
from tests.support.command import check
from tests.support.environments import triton_python, unpacked


def misspelt(word, chance):
    at = chance.randrange(len(word) - 1)
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    return chance.choice([each for each in (swapped, f"{word}x") if each != word and each.isidentifier()])


def bugs(function, chance):
    """Each is a kind, a line, a range of columns and the new text."""
    for node in (node for statement in function.body for node in ast.walk(statement)):
        match node:
            case ast.Name(name, ast.Load()) if len(name) > 3:
                yield "name", node.lineno, node.col_offset, node.end_col_offset, misspelt(name, chance)
            case ast.Call(ast.Attribute(ast.Name("tl"), name) as called, _, keywords):
                end = called.end_col_offset
                yield "function", called.lineno, end - len(name), end, misspelt(name, chance)
                for given in (given for given in keywords if given.arg):
                    start = given.col_offset
                    yield "keyword", given.lineno, start, start + len(given.arg), misspelt(given.arg, chance)
            case ast.Subscript(slice=ast.Tuple([_, _]) as axes) if ast.unparse(axes) in (
                "(:, None)",
                "(None, :)",
            ):
                swapped = "None, :" if isinstance(axes.elts[0], ast.Slice) else ":, None"
                yield "axis", axes.lineno, axes.col_offset, axes.end_col_offset, swapped


def seed(path, kernel, chance):
    """Writes a copy of the file for each kind of bug, with its other kernels left as they are."""
    source = path.read_text()
    function = next(
        n
        for n in ast.walk(ast.parse(source))
        if isinstance(n, ast.FunctionDef) and n.lineno == kernel["line"]
    )
    found = [bug for bug in bugs(function, chance) if source.split("\n")[bug[1] - 1].isascii()]
    for kind in sorted({bug[0] for bug in found}):
        _, line, start, end, text = chance.choice([bug for bug in found if bug[0] == kind])
        lines = source.split("\n")
        lines[line - 1] = lines[line - 1][:start] + text + lines[line - 1][end:]
        copy = path.with_name(f"{path.stem}_{kernel['line']}_{kind}.py")
        copy.write_text("\n".join(lines))
        yield kind, copy, line, range(function.lineno, function.end_lineno + 1)


def main():
    chance, python = random.Random(0), ("--python", triton_python("3.6.0"))
    count, tally = int(sys.argv[1]) if sys.argv[1:] else 80, Counter()
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for requirement in TRITON[:3]:
            top = Path(shutil.copytree(unpacked(requirement), Path(folder, requirement)))
            files += [top / path.relative_to(unpacked(requirement)) for path in kernel_files([requirement])]
        clean = check(*chance.sample(files, count), *python, depth="ir")
        noted = {diagnostic["path"] for diagnostic in clean["diagnostics"]}
        kernels = {
            k["path"]: k
            for k in clean["kernels"]
            if k["path"] not in noted and k["builds"][0]["status"] == "ok"
        }
        seeded = [bug for path, kernel in kernels.items() for bug in seed(Path(path), kernel, chance)]
        report = check(*(copy for _, copy, _, _ in seeded), *python, depth="ir")
        for kind, copy, line, lines in seeded:
            found = [d for d in report["diagnostics"] if d["path"] == str(copy)]
            on_line = any(d["severity"] == "error" and d["line"] <= line <= d["end_line"] for d in found)
            is_caught = any(d["line"] in lines for d in found) if kind == "axis" else on_line
            tally[kind, is_caught] += 1
            if not is_caught:
                print(
                    f"missed {kind}: "
                    f"{copy.name}:{line} {copy.read_text().splitlines()[line - 1].strip():.110}"
                )
    for kind in ("name", "function", "keyword", "axis"):
        print(f"{kind:9} {tally[kind, True]} of {tally[kind, True] + tally[kind, False]}")


if __name__ == "__main__":
    main()

"""Reads one kernel's resources off what `cute.compile` returns."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator
from typing import Any

from ...protocol import ResourceReport

_REGISTERS, _STACK = 0x2F, 0x11
_SHARED_BYTES = re.compile(
    r"(%\w+) = llvm\.getelementptr %\w+\[0, 2\] .*array<3 x i32>, i64.*\n\s*llvm\.store (%\w+), \1"
)


class Unreadable(Exception):
    pass


def measure(compiled: Any, traced: str, kernel: str, log: str) -> ResourceReport:
    launched = re.findall(r"cuda\.launch\w* @\w+::@(\w+)", traced)
    matching = [name for name in launched if name.startswith(f"kernel_cutlass_{kernel}_")]
    if not matching:
        raise Unreadable("it is not launched with these arguments")
    name = matching[0]
    attributes = dict(_attributes(compiled.__cubin__, name))
    if _REGISTERS not in attributes:
        raise Unreadable("this CuTe DSL reports its registers in a form that tileglass cannot read")
    code = compiled.__ptx__.partition(f".entry {name}(")[2].partition(".entry ")[0]
    threads = re.search(r"\.(?:reqntid|maxntid) ([\d, ]+)", code)
    return {
        "registers": attributes[_REGISTERS],
        # The stack also holds arrays; only ptxas says whether anything spilled.
        "spill_bytes": attributes.get(_STACK, 0) if "spill" in log.lower() else 0,
        "shared_bytes": _shared_bytes(str(compiled.ir_module), launched.index(name), len(launched)),
        "tensor_columns": 0,
        "warps": -(-math.prod(map(int, threads[1].split(","))) // 32) if threads else 0,
        "uses_matrix_units": bool(re.search(r"\b(mma\.sync|wgmma\.mma|tcgen05\.mma)", code)) or None,
        "allocations": "",
    }


def _shared_bytes(lowered: str, launch: int, launches: int) -> int:
    """It is dynamic: the host code stores it in each launch's configuration."""
    stores = list(_SHARED_BYTES.finditer(lowered))
    if len(stores) == launches:
        function = lowered[: stores[launch].start()].rpartition("llvm.func ")[2]
        if found := re.search(rf"{stores[launch][2]} = llvm\.mlir\.constant\((\d+)", function):
            return int(found[1])
    raise Unreadable("its shared memory is not a constant")


def _attributes(cubin: bytes, kernel: str) -> Iterator[tuple[int, int]]:
    """Those in the ELF section `.nv.info` that give a number for a symbol."""
    table, entry_size, count, names_index = struct.unpack_from("<Q10xHHH", cubin, 0x28)
    headers = [struct.unpack_from("<IIQQQQI", cubin, table + i * entry_size) for i in range(count)]

    def text(section: int, offset: int) -> str:
        start = headers[section][4] + offset
        return cubin[start : cubin.index(b"\0", start)].decode()

    sections = {text(names_index, header[0]): header for header in headers}
    symbols, (_, _, _, _, at, size, _) = sections[".symtab"], sections[".nv.info"]
    end = at + size
    while at < end:
        form, attribute, length = struct.unpack_from("<BBH", cubin, at)
        at += 4
        if form == 4 and attribute in (_REGISTERS, _STACK):
            symbol, number = struct.unpack_from("<II", cubin, at)
            if text(symbols[6], struct.unpack_from("<I", cubin, symbols[4] + 24 * symbol)[0]) == kernel:
                yield attribute, number
        at += length if form == 4 else 0

"""The instructions of PTX, SASS and AMDGCN: their names, their kinds and the bytes that they move."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from tileglass.base.immutable import immutable
from tileglass.ir.costs.facts import AccessKind
from tileglass.ir.listings.listing import Listing, Places

_LABEL = re.compile(r"(\$L__BB\w+|\.L_x_\d+|\.LBB\w+):")
_INSTRUCTION = re.compile(r"\s+(?:/\*\w+\*/\s*)?(?:\{\s*)?(@\S+\s+)?([A-Za-z][\w.:]*)(?<!:)(?:[\s;]+(.*)|$)")
_KINDS = {
    "matrix": r"mma\.|wgmma\.mma|tcgen05\.mma|v_s?mfma|v_s?wmma|[HIDQOB]G?MMA|UTC\w*MMA",
    "global memory": r"(ld|st|atom|red)\.([\w:]+\.)*global|cp\.(reduce\.)?async\.(c[ag]|bulk\.tensor)"
    r"|(buffer|global|flat)_(load|store|atomic)|(LDG|STG|LDGSTS|ATOMG|REDG?|UTMALDG|UTMASTG)\b",
    "spill": r"(STL|LDL)\b",
    "shuffle": r"shfl\.|redux\.|ds_(b?permute|swizzle)|v_(permlane|read(first)?lane|writelane)|SHFL|REDUX",
    "shared memory": r"(ld|st|atom|red)\.([\w:]+\.)*shared|(ld|st)matrix|ds_|(LDS|STS)M?\b|ATOMS",
    "tensor memory": r"tcgen05\.(ld|st|cp)\.|LDTM|STTM",
    "synchronization": r"bar(rier)?\.|mbarrier|fence|membar|cp\.async\.|wgmma\.|tcgen05\."
    r"|s_(barrier|wait|nop)|BAR|SYNCS|FENCE|MEMBAR|DEPBAR|LDGDEPBAR|WARPGROUP|WARPSYNC",
    "special function": r"(ex2|lg2|rcp|rsqrt|sqrt|sin|cos|tanh)\.|v_(exp|log|rcp|rsq|sqrt|sin|cos)_|MUFU",
    "conversion": r"cvt\.|v_cvt_|[FI]2[FI]",
    "move": r"mov\.|prmt\.|ld\.param|[sv]_(pk_)?mov|v_accvgpr|v_perm_|U?MOV|IMAD\.MOV|PRMT|CS2R",
    "branch": r"bra\b|ret\b|s_c?branch|BRA|EXIT|BSSY|BSYNC",
    "floating-point": r".*[._]b?f(16|32|64)|[FHD](ADD|MUL|FMA|MNMX|SETP?|SEL)",
}
_KIND_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _KINDS.items()]
_AMD_SIZES = {"byte": 1, "short": 2, "dword": 4}


@immutable(slots=True)
class Instruction:
    """One instruction. `labels` are those that stand before it, and `operands` is the rest of its line."""

    mnemonic: str
    operands: str
    places: Places
    is_predicated: bool
    labels: tuple[str, ...]

    @property
    def kind(self) -> str:
        # AMD's spills are ordinary loads and stores, with a comment.
        return "spill" if "-byte Folded " in self.operands else _kind(self.mnemonic)

    @property
    def access_kind(self) -> AccessKind | None:
        """What it does to global memory, if a thread's own instruction does anything."""
        name = self.mnemonic.lower()
        # A load through the read-only cache is a lookup of libdevice's, such as the table of `sin`.
        if self.kind != "global memory" or ".nc" in name or "bulk" in name or name.startswith("utma"):
            return None
        if name.startswith(("atom", "red")) or "_atomic" in name:
            return "atomic"
        return "store" if name.startswith("st") or "_store" in name else "load"

    @property
    def bytes(self) -> int | None:
        """What it moves for one thread, if it is a load, a store or an atomic."""
        name = self.mnemonic
        if name.startswith("cp.async"):
            return int(self.operands.split(",")[2].strip(" ;"), 0)
        if name[0].isupper():
            bits = re.search(r"\.[US]?(8|16|64|128|256)\b", name)
            return int(bits[1]) // 8 if bits else 4
        if found := re.search(r"(?:\.v(\d))?\.(?:bf|[bfsu])(\d+)(?:x(\d))?$", name):
            return int(found[1] or 1) * int(found[2]) * int(found[3] or 1) // 8
        if found := re.search(r"(byte|short|dword)(?:x(\d+))?", name):
            return _AMD_SIZES[found[1]] * int(found[2] or 1)
        if found := re.search(r"_(?:bf|[bfiu])(\d+)$", name):
            return int(found[1]) // 8 * (2 if "_pk_" in name else 1)
        return (8 if name.endswith("_x2") else 4) if "_atomic" in name else None


@cache
def _kind(mnemonic: str) -> str:
    return next((kind for kind, pattern in _KIND_PATTERNS if pattern.match(mnemonic)), "integer and logic")


def instructions_of(listing: Listing) -> Iterator[Instruction]:
    """The instructions of a listing of assembly, without its directives and comments."""
    labels: tuple[str, ...] = ()
    for line in listing.lines:
        if line.text.strip() == ".amdgpu_metadata":
            return
        if label := _LABEL.match(line.text):
            labels += (label[1],)
        elif found := _INSTRUCTION.match(line.text):
            yield Instruction(found[2], found[3] or "", line.places, bool(found[1]), labels)
            labels = ()


def comes_from(instruction: Places, op: Places) -> bool:
    """Whether an instruction's places can be those of an op.

    Some assembly names only the innermost frame, and SASS has no columns.
    """
    return bool(instruction and op) and all(
        own.line == other.line and own.file == other.file and own.column in (other.column, None)
        for own, other in zip(instruction, op, strict=False)
    )

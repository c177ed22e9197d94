"""Run by CuTe DSL's interpreter: prints what each file's `kernel` records, for each input."""

import ctypes
import json
import runpy
import sys

import cutlass
import cutlass.cute as cute
from cutlass.cute.runtime import make_ptr


def outputs(path, inputs):
    buffer = (ctypes.c_int32 * 100000)()
    pointer = make_ptr(cutlass.Int32, ctypes.addressof(buffer), cute.AddressSpace.generic)
    try:
        compiled = cute.compile(runpy.run_path(path)["kernel"], pointer, cutlass.Int32(0), cutlass.Int32(0))
    except Exception as error:
        return str(error)
    found = []
    for n, m in inputs:
        buffer[0] = 0
        compiled(pointer, cutlass.Int32(n), cutlass.Int32(m))
        found.append(buffer[1 : buffer[0] + 1])
    return found


job = json.load(sys.stdin)
print(json.dumps([outputs(path, job["inputs"]) for path in job["paths"]]))

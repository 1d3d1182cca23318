"""The loops that all arithmetic is made of, and the interpreter that calls them.

They are LLVM's assembly language, which llvmlite turns into code for this processor, once for each
process. So an install needs no compiler. Every kernel is `kernel(out, a, b, c, n)`, on float64.
Most work on LANES values at once, so they read and write a little past `n`: memory is padded.
"""

import ctypes
import math
import struct
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import NamedTuple

from llvmlite import binding

LANES = 8
BLOCK = 32  # the columns that one product gives

_V, _B = f"<{LANES} x double>", f"<{BLOCK} x double>"


def _number(value: float) -> str:
    return f"splat (double 0x{struct.pack('>d', value).hex()})"


def _call(function: str, *values: str, kind: str = _V) -> str:
    return f"call {kind} @llvm.{function}({', '.join(f'{kind} {value}' for value in values)})"


def _load(name: str, array: str, at: str = "%i", kind: str = _V, unit: str = "double") -> str:
    return f"""
        {name}.at = getelementptr {unit}, ptr {array}, i64 {at}
        {name} = load {kind}, ptr {name}.at, align 4"""


def _store(name: str, array: str = "%out", kind: str = _V) -> str:
    return f"""
        {array}.to = getelementptr double, ptr {array}, i64 %i
        store {kind} {name}, ptr {array}.to, align 8"""


def _loop(body: str, step: int, before: str = "", after: str = "") -> str:
    """Return `for i in range(0, n, step): body`, for n of 1 or more."""
    return f"""
      start: {before}
        br label %loop
      loop:
        %i = phi i64 [0, %start], [%next, %loop]
        {body}
        %next = add i64 %i, {step}
        %more = icmp slt i64 %next, %n
        br i1 %more, label %loop, label %end
      end: {after}
        ret void"""


def _each(body: str) -> str:
    """Return out[i] = r, where `body` computes r from x = a[i] and y = b[i]."""
    return _loop(f"{_load('%x', '%a')} {_load('%y', '%b')} {body} {_store('%r')}", LANES)


def _fold(body: str, start: str, kind: str = "double") -> str:
    """Return out = r, where `body` computes r from its last value, `so.far`."""
    last = f"%so.far = phi {kind} [{start}, %start], [%r, %loop]"
    return _loop(f"{last} {body}", 1, after=f"store {kind} %r, ptr %out, align 8")


def _exp() -> str:
    """exp(x) = 2^k exp(x - k log 2), with a whole k and a Taylor series, for |x| up to 300."""
    whole = _number(1.5 * 2**52 + 1023)  # adding it leaves the exponent of 2^k in the lowest bits
    terms = [_number(1 / math.factorial(power)) for power in range(14)]
    series = "".join(
        f"\n%p{power} = {_call('fmuladd', f'%p{power + 1}', '%rest', terms[power])}"
        for power in reversed(range(13))
    )
    return f"""
        %above = {_call("maximum", "%x", _number(-300))}
        %within = {_call("minimum", "%above", _number(300))}
        %sum = {_call("fmuladd", "%within", _number(1 / math.log(2)), whole)}
        %k = fsub {_V} %sum, {whole}
        %rest = {_call("fmuladd", "%k", _number(-math.log(2)), "%within")}
        %p13 = bitcast {_V} {terms[13]} to {_V} {series}
        %bits = bitcast {_V} %sum to <{LANES} x i64>
        %exponent = shl <{LANES} x i64> %bits, splat (i64 52)
        %power = bitcast <{LANES} x i64> %exponent to {_V}
        %r = fmul {_V} %p0, %power"""


def _product(stored: str) -> str:
    """Return out[:BLOCK] = the sum of a[c[i]] * b[i]. A row of b is BLOCK `stored` numbers."""
    row = f"<{BLOCK} x {stored}>"
    return _fold(
        f"""{_load("%k", "%c", kind="i64")} {_load("%x", "%a", "%k", "double")}
        {_load("%w", "%b", kind=row, unit=row)}
        %weights = {"bitcast" if row == _B else "fpext"} {row} %w to {_B}
        %first = insertelement {_B} poison, double %x, i64 0
        %xs = shufflevector {_B} %first, {_B} poison, <{BLOCK} x i32> zeroinitializer
        %r = {_call("fmuladd", "%xs", "%weights", "%so.far", kind=_B)}""",
        "zeroinitializer",
        _B,
    )


def _reduce(result: str, start: float) -> str:
    return _fold(f"{_load('%x', '%a', kind='double')} %r = {result}", _number(start)[14:-1])


def _copy(source: str, target: str) -> str:
    """Return a copy to or from `%ring`: the place c[0] in `out` or in `a`."""
    ring = "%out" if target == "%ring" else "%a"
    before = f"""{_load("%place", "%c", "0", "double")}
        %whole = fptosi double %place to i64
        %ring = getelementptr double, ptr {ring}, i64 %whole"""
    return _loop(f"{_load('%x', source)} {_store('%x', target)}", LANES, before)


_KERNELS = {
    **{name: _each(f"%r = f{name} {_V} %x, %y") for name in ("add", "sub", "mul", "div")},
    # These two give NaN if either side is NaN, as numpy's do.
    **{name: _each(f"%r = {_call(name, '%x', '%y')}") for name in ("minimum", "maximum")},
    **{name: _each(f"%r = {_call(name, '%x')}") for name in ("fabs", "floor", "sqrt", "log")},
    "exp": _each(_exp()),
    "copy": _each(f"%r = bitcast {_V} %x to {_V}"),
    "equal": _each(f"%e = fcmp oeq {_V} %x, %y \n %r = uitofp <{LANES} x i1> %e to {_V}"),
    "total": _each(f"%r = fadd {_V} %x, %y {_store('%r', '%b')}"),  # b keeps the total
    "sum": _reduce("fadd double %so.far, %x", 0.0),
    "min": _reduce(_call("minimum", "%so.far", "%x", kind="double"), math.inf),
    "max": _reduce(_call("maximum", "%so.far", "%x", kind="double"), -math.inf),
    "take": _loop(  # out[i] = a[b[i]]
        f"""{_load("%k", "%b", kind="i64")} {_load("%x", "%a", "%k", "double")}
        {_store("%x", kind="double")}""",
        1,
    ),
    "keep": _copy("%a", "%ring"),  # out[c[0] + i] = a[i]
    "recall": _copy("%ring", "%out"),  # out[i] = a[c[0] + i]
    "product32": _product("float"),
    "product64": _product("double"),
}

# A line of the tape is ten integers: a kernel, the addresses of its four arrays for the first row,
# the bytes from one row's to the next's, and n. Each line is run for all rows, while its constants
# are in the cache.
_WORDS = "".join(_load(f"%w{word}", "%line", str(word), "i64") for word in range(10))
_ARRAYS = "".join(
    f"""
    %skip{at} = mul i64 %w{at + 4}, %row
    %at{at} = add i64 %w{at}, %skip{at}
    %p{at} = inttoptr i64 %at{at} to ptr"""
    for at in range(1, 5)
)
_INTERPRETER = f"""
define void @run(ptr %tape, i64 %lines, i64 %rows) {{
  start:
    br label %each.line
  each.line:
    %at = phi i64 [0, %start], [%next.line, %line.done]
    %line = getelementptr [10 x i64], ptr %tape, i64 %at {_WORDS}
    %kernel = inttoptr i64 %w0 to ptr
    br label %each.row
  each.row:
    %row = phi i64 [0, %each.line], [%next.row, %each.row] {_ARRAYS}
    call void %kernel(ptr %p1, ptr %p2, ptr %p3, ptr %p4, i64 %w9)
    %next.row = add i64 %row, 1
    %more.rows = icmp slt i64 %next.row, %rows
    br i1 %more.rows, label %each.row, label %line.done
  line.done:
    %next.line = add i64 %at, 1
    %more.lines = icmp slt i64 %next.line, %lines
    br i1 %more.lines, label %each.line, label %end
  end:
    ret void
}}"""


_COMPILING = Lock()


class Machine(NamedTuple):
    """The compiled code."""

    run: Callable[[int, int, int], None]  # the tape's address, its lines, and the rows
    addresses: dict[str, int]  # of the kernels
    engine: object  # owns the code


def machine() -> Machine:
    """Return the kernels, compiled for this processor."""
    with _COMPILING:  # a second result would replace the first, and free code that is in use
        return _compile()


@cache
def _compile() -> Machine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    arguments = "ptr %out, ptr %a, ptr %b, ptr %c, i64 %n"
    kernels = (f"define void @k.{name}({arguments}) {{{body}}}" for name, body in _KERNELS.items())
    module = binding.parse_assembly("\n".join((*kernels, _INTERPRETER)))
    module.verify()
    target = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), opt=1, jit=True
    )
    engine = binding.create_mcjit_compiler(module, target)
    engine.finalize_object()
    # PYFUNCTYPE keeps the interpreter's lock, for which a step might otherwise wait 5 ms.
    run = ctypes.PYFUNCTYPE(None, *[ctypes.c_int64] * 3)(engine.get_function_address("run"))
    return Machine(
        run, {name: engine.get_function_address(f"k.{name}") for name in _KERNELS}, engine
    )

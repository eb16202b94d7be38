"""Compiling arithmetic on float32 vectors for the processor at hand, with LLVM.

A kernel is a Python function that writes its instructions through `Lanes`. They need no optimiser,
so compiling one takes hundredths of a second, and nothing is kept on disk.
"""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import factorial
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir

WIDTH = 32
_FLOAT, _INT, _SIZE = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_ROUNDER = 1.5 * 2**23  # Added to a float, it leaves the nearest whole number in the lowest bits.
_LOG_2 = 0.693359375, -2.12194440e-4  # In two parts. The first times a small integer is exact.

Size: TypeAlias = ir.Value  # An address, a count or an index: one for all lanes.


@dataclass(frozen=True, eq=False)
class Vector:
    """One float32 in each lane. A product and the sum that follows it may be rounded once."""

    lanes: "Lanes"
    value: ir.Value

    def _with(self, operation: str, other: "Vector | float") -> "Vector":
        emit, operand = getattr(self.lanes.builder, operation), self.lanes.of(other).value
        return Vector(self.lanes, emit(self.value, operand, flags=["contract"]))

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._with("fadd", other)

    def __sub__(self, other: "Vector | float") -> "Vector":
        return self._with("fsub", other)

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._with("fmul", other)

    def __truediv__(self, other: "Vector | float") -> "Vector":
        return self._with("fdiv", other)

    def at_least(self, other: "Vector | float") -> "Vector":
        """Return the larger. A NaN here stays."""
        builder, floor = self.lanes.builder, self.lanes.of(other).value
        is_under = builder.fcmp_ordered("<", self.value, floor)
        return Vector(self.lanes, builder.select(is_under, floor, self.value))

    def exp(self) -> "Vector":
        """Return 2ⁿ times a series in what is left over: within 3e-7, from −80 to 80."""
        lanes, builder = self.lanes, self.lanes.builder
        rounded = self * float(np.log2(np.e)) + _ROUNDER
        whole = rounded - _ROUNDER
        rest, series = self - whole * _LOG_2[0] - whole * _LOG_2[1], lanes.of(1 / factorial(6))
        for order in reversed(range(6)):
            series = series * rest + 1 / factorial(order)
        bits = builder.add(builder.bitcast(rounded.value, lanes.ints), lanes.ints(127))
        return series * Vector(
            lanes, builder.bitcast(builder.shl(bits, lanes.ints(23)), lanes.floats)
        )


class Lanes:
    """Writes instructions for `width` neighbouring columns of row-major matrices, from `column`."""

    def __init__(self, builder: ir.IRBuilder, width: int, column: Size) -> None:
        self.builder, self.width, self.column = builder, width, column
        self.floats, self.ints = ir.VectorType(_FLOAT, width), ir.VectorType(_INT, width)

    def of(self, number: Vector | float) -> Vector:
        return number if isinstance(number, Vector) else Vector(self, self.floats(number))

    def row(self, matrix: Size, index: Size, stride: Size = _SIZE(WIDTH)) -> Size:  # noqa: B008
        """Return the address of a row. Every value takes four bytes."""
        return self._after(matrix, self.builder.mul(index, stride))

    def read(self, row: Size, *, own: bool = False) -> Vector:
        """Read these columns or, from a row of the lanes' `own`, the first."""
        return Vector(self, self._load(row if own else self._after(row, self.column), self.floats))

    def write(self, row: Size, vector: Vector, *, own: bool = False) -> None:
        address = row if own else self._after(row, self.column)
        self.builder.store(vector.value, self._pointer(address, self.floats), align=4)

    def codes(self, row: Size) -> ir.Value:
        """Read these columns of a row of int32."""
        return self._load(self._after(row, self.column), self.ints)

    def equal(self, codes: ir.Value, index: Size) -> Vector:
        """Return 1 in the lanes whose code is `index`, and 0 in the others."""
        builder = self.builder
        first = builder.insert_element(self.ints(0), builder.trunc(index, _INT), _INT(0))
        everywhere = builder.shuffle_vector(first, first, self.ints(0))
        return Vector(
            self, builder.uitofp(builder.icmp_signed("==", codes, everywhere), self.floats)
        )

    def take(self, row: Size, codes: ir.Value) -> Vector:
        """Return `row[codes]`."""
        builder, taken = self.builder, self.floats(0.0)
        for lane in map(_INT, range(self.width)):
            code = builder.zext(builder.extract_element(codes, lane), _SIZE)
            taken = builder.insert_element(taken, self._load(self._after(row, code), _FLOAT), lane)
        return Vector(self, taken)

    def fold(self, count: Size, step: Callable[..., Sequence[Vector]], *starts: float) -> list[Any]:
        """Call `step(index, *carried)` for each index below `count`, carrying what it returns."""

        def raw(index: Size, *carried: ir.Value) -> list[ir.Value]:
            return [one.value for one in step(index, *(Vector(self, one) for one in carried))]

        ends = _loop(self.builder, _SIZE(0), count, 1, raw, [*map(self.floats, starts)])
        return [Vector(self, one) for one in ends]

    def _after(self, address: Size, values: Size) -> Size:
        return self.builder.add(address, self.builder.shl(values, _SIZE(2)))

    def _pointer(self, address: Size, kind: ir.Type) -> ir.Value:
        return self.builder.inttoptr(address, kind.as_pointer())

    def _load(self, address: Size, kind: ir.Type) -> ir.Value:
        return self.builder.load(self._pointer(address, kind), align=4, typ=kind)


class Compiled:
    """`kernel(lanes, columns, *arguments)` as machine code that runs it over all the columns.

    Its arguments are arrays or counts. It checks no bounds, and other threads run meanwhile.
    """

    def __init__(self, kernel: Callable[..., None], arguments: int) -> None:
        module = ir.Module()
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [_SIZE] * arguments), "run")
        builder, columns = ir.IRBuilder(function.append_basic_block()), function.args[0]
        whole = builder.and_(columns, _SIZE(-WIDTH))
        for start, stop, width in ((_SIZE(0), whole, WIDTH), (whole, columns, 1)):

            def step(column: Size, width: int = width) -> list[ir.Value]:
                kernel(Lanes(builder, width, column), *function.args)
                return []

            _loop(builder, start, stop, width, step, [])
        builder.ret_void()

        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), opt=1, jit=True
        )
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * arguments)
        self._run = signature(self._engine.get_function_address("run"))

    def __call__(self, *arguments: np.ndarray | int) -> None:
        self._run(*(one.ctypes.data if isinstance(one, np.ndarray) else one for one in arguments))


def _loop(
    builder: ir.IRBuilder,
    start: Size,
    stop: Size,
    stride: int,
    step: Callable[..., list[ir.Value]],
    starts: list[ir.Value],
) -> list[ir.Value]:
    before = builder.block
    head, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(head)
    builder.position_at_end(head)
    index, *carried = variables = [builder.phi(one.type) for one in (start, *starts)]
    builder.cbranch(builder.icmp_signed("<", index, stop), body, after)
    builder.position_at_end(body)
    following = [builder.add(index, _SIZE(stride)), *step(index, *carried)]
    for variable, first, later in zip(variables, (start, *starts), following, strict=True):
        variable.add_incoming(first, before)
        variable.add_incoming(later, builder.block)
    builder.branch(head)
    builder.position_at_end(after)
    return carried

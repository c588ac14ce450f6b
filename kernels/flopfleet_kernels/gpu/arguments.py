"""A product in GPU memory, and the structures in which our kernels take it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flopfleet_kernels.gemms.product import Matrix, Product, ceil_div

# As in cuda/pieces.cuh and cuda/product.cuh.
MATRIX = np.dtype("u8, i4, i4, u8")
DIVISOR = np.dtype("u8, u4", align=True)
SWEEP = np.dtype([("divisors", DIVISOR, 3), ("rows", "u4"), ("columns", "u4")])
_PRODUCT = np.dtype(
    [("a", MATRIX), ("b", MATRIX), ("c", "u8"), ("mnk", "i4", 3), ("scaling", "f4", 2)], align=True
)


def divisor(value: int) -> tuple[int, int]:
    return ceil_div(2**63, value), value


def sweep(rows: int, columns: int, band: int) -> NDArray[Any]:
    divisors = [divisor(value) for value in (band * columns, band, rows % band or band)]
    return np.array((divisors, rows, columns), SWEEP)


class Scaling(NamedTuple):
    """C = alpha * A * B + beta * C. Whole numbers, which every type holds exactly."""

    alpha: int = 1
    beta: int = 0


PLAIN = Scaling()


class Placed(NamedTuple):
    matrix: Matrix
    address: int
    pitch: int

    @property
    def fields(self) -> tuple[int, int, int, int]:
        return self.address, self.matrix.rows, self.matrix.row_bytes, self.pitch


@dataclass(frozen=True)
class Arguments:
    product: Product
    a: Placed
    b: Placed
    c: Placed
    scaling: Scaling

    def structure(self) -> NDArray[Any]:
        shape = self.product.shape
        sizes = shape.m, shape.n, shape.k
        return np.array(
            (self.a.fields, self.b.fields, self.c.address, sizes, self.scaling), _PRODUCT
        )

"""A matrix product as our kernels see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from flopfleet.results import Trial
from flopfleet.roofline import GEMM_FORMATS
from flopfleet.shapes import Shape
from flopfleet.vocabulary import DType, Layout

TENSOR_DTYPES = (DType.BF16, DType.FP16, DType.FP8, DType.INT8)
# Wide loads and the copy engine need rows that begin on a multiple of this.
PIECE_BYTES = 16
LINE_BYTES = 128
CLUSTER_SIZES = (1, 2, 4, 8)


class Chip(NamedTuple):
    """What the choice of a kernel depends on."""

    capability: int
    sm_count: int
    cache_bytes: float
    memory_bytes_per_s: float
    # By size, how many clusters run at once. A cluster cannot span two GPCs, so some SMs stay idle.
    clusters: Mapping[int, int]


def element_bytes(element: str) -> int:
    return 4 if element == "int32" else GEMM_FORMATS[DType(element)].input_bytes


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, size: int) -> int:
    return ceil_div(count, size) * size


class Matrix(NamedTuple):
    """As it lies in memory."""

    rows: int
    columns: int
    element_bytes: int

    @property
    def row_bytes(self) -> int:
        return self.columns * self.element_bytes

    @property
    def bytes(self) -> int:
        return self.rows * self.row_bytes

    @property
    def is_ragged(self) -> bool:
        return self.row_bytes % PIECE_BYTES != 0

    @property
    def aligned_pitch(self) -> int:
        """After repacking. Whole lines are quicker to read, unless they are mostly padding."""
        if not self.is_ragged:
            return self.row_bytes
        return round_up(self.row_bytes, LINE_BYTES if self.row_bytes > LINE_BYTES else PIECE_BYTES)


@dataclass(frozen=True)
class Product:
    dtype: DType
    shape: Shape
    layout: Layout
    output: str

    @classmethod
    def of(cls, trial: Trial) -> Self:
        return cls(trial.dtype, trial.shape, trial.layout, GEMM_FORMATS[trial.dtype].output)

    @property
    def input_bytes(self) -> int:
        return element_bytes(self.dtype)

    @property
    def a(self) -> Matrix:
        return self._input(self.shape.m, self.layout.a_is_k_major)

    @property
    def b(self) -> Matrix:
        return self._input(self.shape.n, self.layout.b_is_k_major)

    @property
    def c(self) -> Matrix:
        return Matrix(self.shape.m, self.shape.n, element_bytes(self.output))

    def defines(self) -> dict[str, int | str]:
        """What cuda/product.cuh needs."""
        return {
            "ELEMENT": self.dtype,
            "OUTPUT": self.output,
            "A_K_MAJOR": int(self.layout.a_is_k_major),
            "B_K_MAJOR": int(self.layout.b_is_k_major),
        }

    def _input(self, side: int, is_k_major: bool) -> Matrix:
        rows, columns = (side, self.shape.k) if is_k_major else (self.shape.k, side)
        return Matrix(rows, columns, self.input_bytes)

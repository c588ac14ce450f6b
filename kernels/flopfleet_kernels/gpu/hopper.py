"""Launching the Hopper GEMM."""

import ctypes

import numpy as np
from cuda.bindings import driver

from flopfleet_kernels.gemms.hopper import CHUNK_ROWS, HopperGemm
from flopfleet_kernels.gemms.product import LINE_BYTES, Product
from flopfleet_kernels.gemms.schedule import Schedule
from flopfleet_kernels.gpu.arguments import DIVISOR, SWEEP, Arguments, Placed, divisor, sweep
from flopfleet_kernels.gpu.buffers import Scratch
from flopfleet_kernels.gpu.device import Gpu
from flopfleet_kernels.gpu.driver import checked
from flopfleet_kernels.gpu.launching import Call

# As in cuda/sm90_plan.cuh.
_PLAN = np.dtype(
    [("sweep", SWEEP), ("splits", DIVISOR), ("counts", "u4", 4), ("partials", "u8")], align=True
)
_MAP_BYTES = 128
_NO_MAP = bytes(_MAP_BYTES)
_SUM_BYTES = 4
_ADDING_THREADS = 128
_BITS = {
    1: driver.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_UINT8,
    2: driver.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_UINT16,
    4: driver.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_UINT32,
}
_SWIZZLED = driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_128B
_UNSWIZZLED = driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_NONE
_FEW_PARTS = 8


class HopperLauncher:
    def __init__(self, gemm: HopperGemm, product: Product, gpu: Gpu, scratch: Scratch) -> None:
        self._gemm, self._product, self._gpu = gemm, product, gpu
        schedule = self._schedule = Schedule.of(gemm, product, gpu.chip)
        tile_bytes = gemm.cluster * gemm.tile_m * gemm.tile_n * _SUM_BYTES
        self._partials = scratch.take(schedule.split_tiles * schedule.splits * tile_bytes)

    def calls(self, arguments: Arguments) -> list[Call]:
        gemm, product, gpu, schedule = self._gemm, self._product, self._gpu, self._schedule
        tma_stores = gemm.stores_with_tma(product)
        chunk_bytes = min(LINE_BYTES, gemm.tile_n * product.c.element_bytes)
        a_rows, b_rows = gemm.panel_rows(product)
        maps = (
            self._input_maps(arguments.a, a_rows // gemm.cluster_n),
            self._input_maps(arguments.b, b_rows // gemm.cluster_m),
            _tensor_map(arguments.c, CHUNK_ROWS, chunk_bytes) if tma_stores else _NO_MAP,
        )
        counts = schedule.steps, schedule.whole_tiles, tma_stores, gemm.eager
        order = sweep(schedule.rows, schedule.columns, gemm.band)
        plan = np.array((order, divisor(schedule.splits), counts, self._partials.address(0)), _PLAN)
        shared = arguments.structure(), plan
        build = gemm.build(product)
        multiply = Call(
            gpu, gpu.kernel(build, "gemm"), (schedule.clusters * gemm.cluster, 1), gemm.threads,
            (*shared, np.frombuffer(b"".join(maps), np.uint8)), gemm.shared_bytes(product),
            overlaps=gemm.overlap_launches, scratch=self._partials,
        )  # fmt: skip
        if not schedule.split_tiles:
            return [multiply]
        grid = (
            gemm.tile_m * gemm.tile_n // 4 // _ADDING_THREADS,
            schedule.split_tiles * gemm.cluster,
        )
        name = "add_few_partials" if schedule.splits <= _FEW_PARTS else "add_many_partials"
        return [
            multiply,
            Call(gpu, gpu.kernel(build, name), grid, _ADDING_THREADS, shared, overlaps=True),
        ]

    def _input_maps(self, placed: Placed, rows: int) -> bytes:
        """For one block's share of a panel, and for the share that the matrix ends in."""
        if not self._gemm.tma_loads:
            return 2 * _NO_MAP
        matrix = placed.matrix
        # The padding of a repacked row is zeros, and quicker to read than to leave out.
        padded = placed._replace(
            matrix=matrix._replace(columns=placed.pitch // matrix.element_bytes)
        )
        return _tensor_map(padded, rows) + _tensor_map(padded, matrix.rows % rows or rows)


def _tensor_map(placed: Placed, box_rows: int, box_bytes: int = LINE_BYTES) -> bytes:
    matrix = placed.matrix
    encoded = checked(
        driver.cuTensorMapEncodeTiled(
            _BITS[matrix.element_bytes],
            2,
            placed.address,
            [driver.cuuint64_t(matrix.columns), driver.cuuint64_t(matrix.rows)],
            [driver.cuuint64_t(placed.pitch)],
            [driver.cuuint32_t(box_bytes // matrix.element_bytes), driver.cuuint32_t(box_rows)],
            [driver.cuuint32_t(1), driver.cuuint32_t(1)],
            driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
            _SWIZZLED if box_bytes == LINE_BYTES else _UNSWIZZLED,
            driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    )
    return ctypes.string_at(encoded.getPtr(), _MAP_BYTES)

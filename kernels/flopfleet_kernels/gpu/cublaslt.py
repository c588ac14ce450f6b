"""The vendor's GEMM, through cuBLASLt's heuristics."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
from nvmath import CudaDataType
from nvmath.bindings import cublasLt as lt
from nvmath.bindings.cublas import ComputeType

from flopfleet.results import Trial
from flopfleet.roofline import GEMM_FORMATS
from flopfleet.vocabulary import DType
from flopfleet_kernels.gpu.arguments import PLAIN, Scaling
from flopfleet_kernels.gpu.device import Gpu
from flopfleet_kernels.gpu.gemm import GemmOperands
from flopfleet_kernels.workload import Launch, UnsupportedError, Workload

CANDIDATES = 8
# What the cuBLAS manual recommends for Hopper and later.
_WORKSPACE_BYTES = 32 * 2**20
_STATUS_NOT_SUPPORTED = 15

_DATA_TYPES = {
    "fp64": CudaDataType.CUDA_R_64F,
    "fp32": CudaDataType.CUDA_R_32F,
    "tf32": CudaDataType.CUDA_R_32F,
    "fp16": CudaDataType.CUDA_R_16F,
    "bf16": CudaDataType.CUDA_R_16BF,
    "fp8": CudaDataType.CUDA_R_8F_E4M3,
    "int8": CudaDataType.CUDA_R_8I,
    "int32": CudaDataType.CUDA_R_32I,
}
# The compute type, and the type of alpha and beta for cuBLASLt and for NumPy.
_FP32_ARITHMETIC = (ComputeType.COMPUTE_32F, CudaDataType.CUDA_R_32F, "float32")
_ARITHMETIC = {
    DType.FP64: (ComputeType.COMPUTE_64F, CudaDataType.CUDA_R_64F, "float64"),
    DType.TF32: (ComputeType.COMPUTE_32F_FAST_TF32, CudaDataType.CUDA_R_32F, "float32"),
    DType.INT8: (ComputeType.COMPUTE_32I, CudaDataType.CUDA_R_32I, "int32"),
}


def prepare_first(trial: Trial, gpu: Gpu) -> Workload:
    return Matmul(GemmOperands(trial, gpu), 1).workload(0)


def prepare_best(trial: Trial, gpu: Gpu) -> Workload:
    operands = GemmOperands(trial, gpu)
    matmul = Matmul(operands, CANDIDATES)
    launches = [matmul.launcher(rank) for rank in range(matmul.candidates)]
    return matmul.workload(operands.race(launches))


@functools.cache
def _handle() -> int:
    return int(lt.create())


def _set(setter: Callable[..., None], target: int, attribute: int, value: np.generic) -> None:
    buffer = np.array(value)
    setter(target, attribute, buffer.ctypes.data, buffer.nbytes)


class Matmul:
    """cuBLASLt is column-major, so it is asked for C transposed: our B goes first, then our A."""

    def __init__(self, operands: GemmOperands, wanted: int, scaling: Scaling = PLAIN) -> None:
        trial = operands.trial
        compute_type, scale_type, scalar = _ARITHMETIC.get(trial.dtype, _FP32_ARITHMETIC)
        self._operands = operands
        self._alpha, self._beta = (np.array(factor, scalar) for factor in scaling)
        self._workspace = cupy.cuda.alloc(_WORKSPACE_BYTES)
        self._operation = self._owned(
            lt.matmul_desc_create(compute_type, scale_type), lt.matmul_desc_destroy
        )
        describe = functools.partial(_set, lt.matmul_desc_set_attribute, self._operation)
        describe(lt.MatmulDescAttribute.TRANSA, np.int32(trial.layout.b_is_k_major))
        describe(lt.MatmulDescAttribute.TRANSB, np.int32(not trial.layout.a_is_k_major))
        describe(lt.MatmulDescAttribute.FAST_ACCUM, np.int8(trial.dtype is DType.FP8))
        describe(lt.MatmulDescAttribute.SM_COUNT_TARGET, np.int32(trial.sm_limit or 0))
        m, n, k = trial.m, trial.n, trial.k
        self._a = self._layout(trial.dtype, *((k, m) if trial.layout.a_is_k_major else (m, k)))
        self._b = self._layout(trial.dtype, *((k, n) if trial.layout.b_is_k_major else (n, k)))
        self._c = self._layout(GEMM_FORMATS[trial.dtype].output, n, m)
        self._heuristics = lt.MatmulHeuristicResult(wanted)
        self.candidates = self._ask_heuristics(wanted)
        if not self.candidates:
            hint = "; for 8-bit types, try layout nt and multiples of 16"
            raise UnsupportedError(
                f"cuBLASLt has no {trial.dtype} kernel for {trial.shape} in layout {trial.layout}"
                + (hint if GEMM_FORMATS[trial.dtype].input_bytes == 1 else "")
            )

    def workload(self, rank: int) -> Workload:
        operands, config = self._operands, {"heuristic": rank + 1, "candidates": self.candidates}
        return operands.workload(self.launcher(rank), str(operands.gpu.fingerprint.cublas), config)

    def launcher(self, rank: int) -> Launch:
        operands, handle = self._operands, _handle()
        # The algorithm is the first member of a heuristic result.
        algorithm = self._heuristics.ptr + rank * lt.matmul_heuristic_result_dtype.itemsize

        def launch(index: int) -> None:
            c = operands.c.address(index)
            lt.matmul(
                handle, self._operation,
                self._alpha.ctypes.data,
                operands.b.address(index), self._b,
                operands.a.address(index), self._a,
                self._beta.ctypes.data,
                c, self._c, c, self._c,
                algorithm, self._workspace.ptr, _WORKSPACE_BYTES, operands.gpu.stream.ptr,
            )  # fmt: skip

        return launch

    def _owned(self, descriptor: int, destroy: Callable[[int], Any]) -> int:
        weakref.finalize(self, destroy, descriptor)
        return descriptor

    def _layout(self, element: str, rows: int, columns: int) -> int:
        layout = lt.matrix_layout_create(_DATA_TYPES[element], rows, columns, rows)
        return self._owned(layout, lt.matrix_layout_destroy)

    def _ask_heuristics(self, wanted: int) -> int:
        preference = self._owned(lt.matmul_preference_create(), lt.matmul_preference_destroy)
        prefer = functools.partial(_set, lt.matmul_preference_set_attribute, preference)
        prefer(lt.MatmulPreferenceAttribute.MAX_WORKSPACE_BYTES, np.uint64(_WORKSPACE_BYTES))
        # Other schemes add a split K's parts in the output type, which the result would not say.
        schemes = np.uint32(lt.ReductionScheme.COMPUTE_TYPE)
        prefer(lt.MatmulPreferenceAttribute.REDUCTION_SCHEME_MASK, schemes)
        found = np.zeros(1, np.int32)
        try:
            lt.matmul_algo_get_heuristic(
                _handle(), self._operation, self._b, self._a, self._c, self._c,
                preference, wanted, self._heuristics.ptr, found.ctypes.data,
            )  # fmt: skip
        except lt.cuBLASLtError as error:
            if error.status != _STATUS_NOT_SUPPORTED:
                raise
        return int(found[0])

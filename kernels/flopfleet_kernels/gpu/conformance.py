"""gemm-verify: on small whole numbers, a GEMM must match its reference exactly."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import cupy
import numpy as np

from flopfleet.results import Trial
from flopfleet.vocabulary import Data, DType
from flopfleet_kernels.gemms.choice import build_of, objection
from flopfleet_kernels.gemms.coverage import variants
from flopfleet_kernels.gemms.product import Product
from flopfleet_kernels.gpu.arguments import PLAIN, Scaling
from flopfleet_kernels.gpu.buffers import Buffers
from flopfleet_kernels.gpu.cublaslt import CANDIDATES, Matmul
from flopfleet_kernels.gpu.device import Gpu
from flopfleet_kernels.gpu.gemm import GemmOperands
from flopfleet_kernels.gpu.ours import launcher, version_of
from flopfleet_kernels.workload import Findings, Launch, UnsupportedError

SCALINGS = (PLAIN, Scaling(2, -3))
# A sum of K products of -3 to 3 has a deviation of 4 x sqrt(K). At this depth, 2048 is eight
# deviations away, and up to there even fp16 holds every whole number.
_DEEPEST = 4096
# On each side of each operand.
GUARD_BYTES = 2**16


class Subject(NamedTuple):
    name: str
    operands: GemmOperands
    scaling: Scaling
    prepare: Callable[[], Launch]


def check(trial: Trial, gpu: Gpu) -> Findings:
    product, chip = Product.of(trial), gpu.chip
    every = variants(trial.kernel, product, chip)
    objections = [objection(variant.gemm, product, chip) for variant in every]
    able = [variant for variant, reason in zip(every, objections, strict=True) if not reason]
    if not able:
        raise UnsupportedError(objections[0])
    products = {variant.product for variant in able}
    operands = {each: guarded_operands(trial, gpu, each.output) for each in products}
    builds = [build_of(variant.gemm, variant.product, gpu.capability) for variant in able]
    gpu.load(builds)
    subjects = [
        Subject(str(variant), own, scaling, partial(launcher, variant.gemm, own, scaling))
        for variant in able
        for own in [operands[variant.product]]
        for scaling in SCALINGS
    ]
    return examine(subjects, version_of(builds))


def check_cublaslt(trial: Trial, gpu: Gpu) -> Findings:
    operands = guarded_operands(trial, gpu)
    # With an int32 result, cuBLASLt takes only 0 and 1.
    scalings = (PLAIN, Scaling(1, 1)) if trial.dtype is DType.INT8 else SCALINGS
    subjects = [
        Subject(f"heuristic {rank + 1}", operands, scaling, partial(matmul.launcher, rank))
        for scaling in scalings
        for matmul in [Matmul(operands, CANDIDATES, scaling)]
        for rank in range(matmul.candidates)
    ]
    return examine(subjects, str(gpu.fingerprint.cublas))


def guarded_operands(trial: Trial, gpu: Gpu, output: str = "") -> GemmOperands:
    if trial.k > _DEEPEST:
        raise UnsupportedError(f"sums stay exact in every type only up to a K of {_DEEPEST}")
    operands = GemmOperands(trial, gpu, output=output, guard_bytes=GUARD_BYTES)
    operands.fill(Data.INTS)
    return operands


def examine(subjects: Sequence[Subject], version: str) -> Findings:
    """Nothing is read back until all have run."""
    old_c = {own: _small_integers(own) for own in {subject.operands for subject in subjects}}
    # The three totals of the reference kernel, then the guard bytes that changed.
    totals = cupy.zeros((len(subjects), 4), np.float64)
    for (_, operands, scaling, prepare), own_totals in zip(subjects, totals, strict=True):
        launch = prepare()
        scratch = list(operands.scratch.in_use)
        # Or what an earlier subject left there would do for this one.
        for buffers in (operands.c, *scratch):
            buffers.poison()
        if scaling.beta:
            operands.c.copy_from(old_c[operands])
        launch(0)
        operands.compare(own_totals, scaling=scaling, old_c=old_c[operands], exactly=True)
        for buffers in (operands.a, operands.b, operands.c, *scratch):
            buffers.audit_guards(own_totals[3:])
    failures = [
        f"{name}, alpha {scaling.alpha}, beta {scaling.beta}: {' and '.join(faults)}"
        for (name, _, scaling, _), (wrong, _, _, stray) in zip(subjects, totals.get(), strict=True)
        if (faults := list(_faults(int(wrong), int(stray))))
    ]
    return Findings(len(subjects), failures, version)


def _small_integers(operands: GemmOperands) -> Buffers:
    buffers = Buffers(operands.gpu, operands.product.c.bytes, 1)
    buffers.fill(operands.product.output, Data.INTS)
    return buffers


def _faults(wrong_elements: int, stray_bytes: int) -> Iterable[str]:
    if wrong_elements:
        yield f"{wrong_elements:,} wrong elements"
    if stray_bytes:
        yield f"{stray_bytes:,} bytes written outside the matrices"

"""A copy of an M x N matrix within the GPU's memory."""

import math

import numpy as np

from flopfleet.results import Trial
from flopfleet.roofline import copy_work
from flopfleet.vocabulary import Data
from flopfleet_kernels.build import Build
from flopfleet_kernels.compiler import source_version
from flopfleet_kernels.gpu.buffers import Buffers
from flopfleet_kernels.gpu.device import Gpu
from flopfleet_kernels.workload import Verdict, Workload, count_buffer_sets, require_memory

_SOURCE = "copy.cu"
_PIECE_BYTES = 16
_THREADS = 256


def prepare(trial: Trial, gpu: Gpu) -> Workload:
    elements = trial.m * trial.n
    work = copy_work(trial.dtype, elements)
    size = work.bytes_moved // 2
    sets = count_buffer_sets(trial.cache, work.bytes_moved, gpu.fingerprint)
    require_memory(sets * work.bytes_moved, gpu.free_bytes())
    source, target = Buffers(gpu, size, sets), Buffers(gpu, size, sets)
    kernel = gpu.kernel(Build.of(_SOURCE), "copy")
    pieces = math.ceil(size / _PIECE_BYTES)

    def launch(index: int) -> None:
        arguments = map(np.uint64, (target.address(index), source.address(index), pieces))
        kernel((math.ceil(pieces / _THREADS),), (_THREADS,), tuple(arguments))

    def verify() -> Verdict:
        source.fill(trial.dtype, Data.NORMAL)
        target.poison()
        launch(0)
        return Verdict(source.count_differences(target, trial.dtype), elements)

    version = source_version(_SOURCE)
    return Workload(
        work, launch, verify, lambda: source.fill(trial.dtype, trial.data), sets, version
    )

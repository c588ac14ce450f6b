"""Some of gemm-verify, for compute-sanitizer to watch. Prints each case's status."""

import sys

import cupy

from flopfleet.jobs import Benchmark
from flopfleet.vocabulary import DeviceKind
from flopfleet_kernels.gpu import conformance
from flopfleet_kernels.gpu.device import Gpu
from flopfleet_kernels.harness import run_trial
from flopfleet_kernels.sets.gemm_verify import KERNEL_SET

# A pool or a guard band would hide an access past the end.
cupy.cuda.set_allocator(None)
conformance.GUARD_BYTES = 0

kernel, dtype, layout, *sizes = sys.argv[1:]
request = Benchmark(kernel_set="gemm-verify", kernel=kernel, dtype=dtype, layout=layout, size=sizes)
gpu = Gpu()
for trial in KERNEL_SET.plan(request, DeviceKind.GPU):
    print("status:", run_trial(trial, gpu).status, flush=True)

"""A kernel bound to its arguments, launched through the driver: CuPy cannot overlap launches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from cuda.bindings import driver

from flopfleet_kernels.gpu.device import Gpu
from flopfleet_kernels.gpu.driver import attribute, checked, launch_config

FIRST_OVERLAP = 90


class Call:
    def __init__(
        self,
        gpu: Gpu,
        kernel: Any,
        grid: tuple[int, int],
        threads: int,
        arguments: Sequence[Any],
        shared_bytes: int = 0,
        *,
        overlaps: bool = False,
        scratch: object = None,
    ) -> None:
        """`overlaps` is for kernels that follow cuda/overlap.cuh. `scratch` is kept alive."""
        self._scratch = scratch
        self._function = driver.CUfunction(kernel.kernel.ptr)
        self._arguments = [np.array(argument) for argument in arguments]
        self._addresses = np.array([each.ctypes.data for each in self._arguments], np.uint64)
        self._config = launch_config(kernel, gpu.stream, grid, threads, shared_bytes)
        if overlaps and gpu.capability >= FIRST_OVERLAP:
            early = attribute("PROGRAMMATIC_STREAM_SERIALIZATION")
            early.value.programmaticStreamSerializationAllowed = 1
            self._config.attrs, self._config.numAttrs = [early], 1

    def __call__(self) -> None:
        checked(
            driver.cuLaunchKernelEx(self._config, self._function, self._addresses.ctypes.data, 0)
        )

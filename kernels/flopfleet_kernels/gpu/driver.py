"""Calls into the CUDA driver that CuPy does not offer."""

from typing import Any

from cuda.bindings import driver

from flopfleet.errors import FlopfleetError


class DriverError(FlopfleetError):
    pass


def checked(returned: tuple[Any, ...]) -> Any:
    """What a cuda.bindings call returned after its status: nothing, one value or several."""
    status, *values = returned
    if status != driver.CUresult.CUDA_SUCCESS:
        raise DriverError(f"the CUDA driver answered {status.name}")
    return values[0] if len(values) == 1 else values


def launch_config(
    kernel: Any, stream: Any, grid: tuple[int, int], threads: int, shared_bytes: int
) -> Any:
    kernel.max_dynamic_shared_size_bytes = shared_bytes
    config = driver.CUlaunchConfig()
    config.gridDimX, config.gridDimY, config.gridDimZ = *grid, 1
    config.blockDimX, config.blockDimY, config.blockDimZ = threads, 1, 1
    config.sharedMemBytes = shared_bytes
    config.hStream = driver.CUstream(stream.ptr)
    return config


def attribute(name: str) -> Any:
    made = driver.CUlaunchAttribute()
    made.id = getattr(driver.CUlaunchAttributeID, f"CU_LAUNCH_ATTRIBUTE_{name}")
    return made


def count_clusters(kernel: Any, stream: Any, size: int, shared_bytes: int) -> int:
    """How many clusters of this kernel the stream's SMs hold at once."""
    config = launch_config(kernel, stream, (size, 1), 1, shared_bytes)
    cluster = attribute("CLUSTER_DIMENSION")
    sides = cluster.value.clusterDim
    sides.x, sides.y, sides.z = size, 1, 1
    config.attrs, config.numAttrs = [cluster], 1
    function = driver.CUfunction(kernel.kernel.ptr)
    return int(checked(driver.cuOccupancyMaxActiveClusters(function, config)))

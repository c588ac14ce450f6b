import pytest


@pytest.fixture(scope="session")
def gpu():
    from flopfleet_kernels.gpu.device import Gpu

    return Gpu()


@pytest.fixture
def hopper(gpu):
    if gpu.capability != 90:
        pytest.skip("needs a Hopper GPU")
    return gpu

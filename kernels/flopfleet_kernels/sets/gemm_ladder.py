from flopfleet.shapes import Shape
from flopfleet.vocabulary import DeviceKind, DType, Mode
from flopfleet_kernels.gemms.ladder import STEPS
from flopfleet_kernels.kernel_set import Kernel, KernelSet, Sweep
from flopfleet_kernels.sets.gemm import CUBLASLT, CUBLASLT_BEST, TUNED

_STEPS = (
    Kernel(name, step.idea, DeviceKind.GPU, "gemm", "flopfleet_kernels.gpu.ours:prepare_step")
    for name, step in STEPS.items()
)

KERNEL_SET = KernelSet(
    "gemm-ladder",
    "From a naive GEMM to our fastest, one idea at a time, beside the vendor library",
    tuple(
        Sweep(kernel, (DType.BF16,), (Shape(4096, 4096, 4096),), (Mode.BURST,))
        for kernel in (*_STEPS, TUNED, CUBLASLT, CUBLASLT_BEST)
    ),
)

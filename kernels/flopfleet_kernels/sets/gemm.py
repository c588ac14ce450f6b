from flopfleet.shapes import Shape
from flopfleet.vocabulary import DeviceKind, DType
from flopfleet_kernels.kernel_set import Kernel, KernelSet, Sweep

CUBLASLT = Kernel(
    "cublaslt",
    "cuBLASLt's first heuristic, as frameworks use it",
    DeviceKind.GPU,
    "gemm",
    "flopfleet_kernels.gpu.cublaslt:prepare_first",
)
CUBLASLT_BEST = Kernel(
    "cublaslt-best",
    "The fastest of cuBLASLt's top eight heuristics, timed afresh",
    DeviceKind.GPU,
    "gemm",
    "flopfleet_kernels.gpu.cublaslt:prepare_best",
)
TUNED = Kernel(
    "tuned",
    "Our own GEMM, with the tile and the split of K that a model of the work chooses",
    DeviceKind.GPU,
    "gemm",
    "flopfleet_kernels.gpu.ours:prepare_tuned",
)
NUMPY = Kernel(
    "numpy",
    "NumPy's matmul (fp64, fp32, fp16, int8)",
    DeviceKind.CPU,
    "gemm",
    "flopfleet_kernels.cpu.gemm:prepare",
)

GPU_SHAPE = Shape(8192, 8192, 8192)
CPU_SHAPE = Shape(1024, 1024, 1024)

KERNEL_SET = KernelSet(
    "gemm",
    "Dense matrix products: the vendor library beside our own kernel",
    (
        Sweep(CUBLASLT, (DType.BF16,), (GPU_SHAPE,)),
        Sweep(CUBLASLT_BEST, (DType.BF16,), (GPU_SHAPE,)),
        Sweep(TUNED, (DType.BF16,), (GPU_SHAPE,)),
        Sweep(NUMPY, (DType.FP32,), (CPU_SHAPE,)),
    ),
)

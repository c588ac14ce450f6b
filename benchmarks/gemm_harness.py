"""The harness beside PyTorch, interleaved on one GPU. Needs PyTorch with CUDA.

python benchmarks/gemm_harness.py
"""

import statistics
import sys
import time

import torch
from targets import Targets

from flopfleet.results import Trial
from flopfleet.shapes import Shape, parse_shape
from flopfleet.vocabulary import Mode
from flopfleet_kernels.gpu.device import Gpu
from flopfleet_kernels.harness import measure, prepare, run_trial
from flopfleet_kernels.timing import BURSTS, REST_S, Stopwatch

KERNELS = ("cublaslt", "cublaslt-best")
MAIN_SHAPE = parse_shape(8192)
OTHER_SHAPES = ("4096", "4096x14336x4096", "2048", "1024", "5000x3000x7000", "16x8192x8192")


def trial(kernel: str, shape: Shape) -> Trial:
    return Trial(kernel_set="gemm", kernel=kernel, dtype="bf16", m=shape.m, n=shape.n, k=shape.k)


def pytorch_tflops(shape: Shape, launches: int) -> float:
    """The burst method, written again with PyTorch's own data, graph and events."""
    a = torch.randn(shape.m, shape.k, device="cuda", dtype=torch.bfloat16)
    b = torch.randn(shape.n, shape.k, device="cuda", dtype=torch.bfloat16)
    c = a @ b.T
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(launches):
            torch.matmul(a, b.T, out=c)
    graph.replay()
    torch.cuda.synchronize()
    times_ms = []
    for _ in range(BURSTS):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        time.sleep(REST_S)
        torch.matmul(a, b.T, out=c)
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        times_ms.append(start.elapsed_time(stop))
    return 2 * shape.m * shape.n * shape.k * launches / statistics.median(times_ms) / 1e9


def interleaved(gpu: Gpu, shape: Shape, rounds: int) -> dict[str, float]:
    figures: dict[str, list[float]] = {name: [] for name in (*KERNELS, "pytorch")}
    for _ in range(rounds):
        results = [run_trial(trial(kernel, shape), gpu) for kernel in KERNELS]
        for result in results:
            if result.status != "ok":
                sys.exit(f"{result.title} is {result.status}: {result.detail}")
            figures[result.kernel].append(result.value)
        launches = round(results[0].window_ms * 1e3 / results[0].launch_us)
        figures["pytorch"].append(pytorch_tflops(shape, launches))
    medians = {name: statistics.median(values) for name, values in figures.items()}
    print(f"{shape!s:>16}", *(f"{name} {value:6.1f} " for name, value in medians.items()))
    return medians


def main() -> int:
    gpu, targets = Gpu(), Targets()
    print(gpu.fingerprint.name, "| cuBLAS", gpu.fingerprint.cublas, "| PyTorch", torch.__version__)
    tflops = interleaved(gpu, MAIN_SHAPE, rounds=5)
    for size in OTHER_SHAPES:
        interleaved(gpu, parse_shape(size), rounds=1)
    agreement = tflops["cublaslt"] / tflops["pytorch"]
    targets.check("cublaslt / PyTorch", agreement, at_least=0.98, at_most=1.02)

    case = trial("cublaslt", MAIN_SHAPE)
    with gpu.reserve(None):
        workload = prepare(case, gpu)
        values = [measure(case, workload, gpu).value for _ in range(10)]
        costs_s = []
        for _ in range(10):
            started = time.perf_counter()
            Stopwatch(gpu, workload.launch, workload.buffer_sets).bursts()
            costs_s.append(time.perf_counter() - started)
        held = case.model_copy(update={"mode": Mode.SUSTAINED})
        print("sustained:", *(f"{measure(held, workload, gpu).value:.1f}" for _ in range(5)))
    print("ten repeats:", *(f"{value:.1f}" for value in values))
    mean = statistics.fmean(values)
    print(f"their full range: {(max(values) - min(values)) / mean:.3%}")
    targets.check("one burst figure after set-up, slowest of ten (s)", max(costs_s), at_most=0.4)
    variation = statistics.stdev(values) / mean * 100
    targets.check("ten repeats, coefficient of variation (%)", variation, at_most=0.2)
    return int(targets.missed)


if __name__ == "__main__":
    sys.exit(main())

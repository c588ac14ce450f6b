"""Fits the costs in the Hopper GEMM's model, and scores its shortlists on other shapes.

python benchmarks/gemm_model.py measure SEED COUNT > timings.jsonl     on a Hopper GPU
python benchmarks/gemm_model.py fit timings.jsonl ...                  anywhere
"""

import json
import random
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gemm_shapes import draw_shape
from scipy.optimize import least_squares

from flopfleet.results import Trial
from flopfleet.shapes import Shape
from flopfleet_kernels.gemms.hopper import HopperGemm
from flopfleet_kernels.gemms.hopper_load import CLOCK_HZ, Load, count_load, fewest_cycles
from flopfleet_kernels.gemms.hopper_model import Costs, cycles
from flopfleet_kernels.gemms.hopper_search import TRIED, pick, rank
from flopfleet_kernels.gemms.product import Chip, Product

KINDS = (*[("bf16", "nt")] * 6, ("bf16", "nn"), ("bf16", "tn"), ("fp8", "nt"), ("int8", "nt"))
# The model's favourites, and as many again from those that it thinks up to half slower.
FAVOURITES = 16
BURST_S = 0.0003


class Timed(NamedTuple):
    product: Product
    chip: Chip
    gemms: list[HopperGemm]
    loads: list[Load]
    cycles: list[float]


def draw_trials(seed: int, count: int) -> Iterator[Trial]:
    rng = random.Random(seed)
    for _ in range(count):
        dtype, layout = rng.choice(KINDS)
        multiple = rng.choice((1, 1, 8, 8, 64) if dtype == "bf16" else (16, 128))
        shape = draw_shape(rng, multiple)
        if rng.random() < 0.4:
            shape = Shape(*(rng.randrange(256, 6000) // multiple * multiple for _ in range(3)))
        yield Trial(kernel_set="gemm", kernel="tuned", dtype=dtype, layout=layout, **vars(shape))


def candidates(product: Product, chip: Chip) -> list[HopperGemm]:
    ranking = rank(product, chip, Costs())
    favourites = pick(ranking, FAVOURITES, fewest_cycles(product, chip))
    others = [gemm for cost, gemm in ranking[:100] if cost < 1.5 * ranking[0][0]]
    others = [gemm for gemm in others if gemm not in favourites]
    return favourites + random.Random(0).sample(others, min(len(others), FAVOURITES))


def measure(trials: Iterator[Trial]) -> None:
    from flopfleet_kernels.gpu.device import Gpu
    from flopfleet_kernels.gpu.gemm import GemmOperands
    from flopfleet_kernels.gpu.ours import launcher
    from flopfleet_kernels.timing import Stopwatch

    gpu = Gpu()
    for trial in trials:
        with gpu.reserve(None):
            operands = GemmOperands(trial, gpu)
            operands.fill(trial.data)
            gemms = candidates(operands.product, gpu.chip)
            gpu.load(gemm.build(operands.product) for gemm in gemms)
            watches = (Stopwatch(gpu, launcher(gemm, operands), 1, BURST_S) for gemm in gemms)
            seconds = [watch.bursts(1).launch_s for watch in watches]
            line = {"trial": trial.model_dump(), "chip": gpu.chip, "gemms": gemms, "s": seconds}
            print(json.dumps(line), flush=True)


def read(line: str) -> Timed:
    fields = json.loads(line)
    *facts, clusters = fields["chip"]
    chip = Chip(*facts, {int(size): count for size, count in clusters.items()})
    product = Product.of(Trial(**fields["trial"]))
    gemms = [HopperGemm(*gemm) for gemm in fields["gemms"]]
    loads = [count_load(gemm, product, chip) for gemm in gemms]
    return Timed(product, chip, gemms, loads, [seconds * CLOCK_HZ for seconds in fields["s"]])


def fit(shapes: list[Timed]) -> Costs:
    loads = Load(*np.array([load for shape in shapes for load in shape.loads], float).T)
    measured = np.concatenate([shape.cycles for shape in shapes])
    owner = np.repeat(range(len(shapes)), [len(shape.loads) for shape in shapes])
    # Long launches repeat more closely, and small differences between them count.
    weights = np.clip((measured / CLOCK_HZ / 20e-6) ** 0.4, 1, 4)
    start = np.log(Costs())

    def errors(logs: np.ndarray) -> np.ndarray:
        error = np.log(cycles(loads, Costs(*np.exp(logs))) / measured)
        # An error that all of a shape's candidates share does not change their order.
        shared = (np.bincount(owner, error) / np.bincount(owner))[owner]
        return np.concatenate([(error - 0.8 * shared) * weights, 0.05 * (logs - start)])

    logs = least_squares(errors, start, loss="soft_l1", f_scale=0.05).x
    return Costs(*(float(f"{cost:.3g}") for cost in np.exp(logs)))


def score(name: str, shapes: list[Timed], costs: Costs) -> None:
    for count in (1, TRIED):
        shares = []
        for shape in shapes:
            timed = dict(zip(shape.gemms, shape.cycles, strict=True))
            predicted = (cycles(load, costs) for load in shape.loads)
            ranking = sorted(zip(predicted, shape.gemms, strict=True))
            picked = pick(ranking, count, fewest_cycles(shape.product, shape.chip))
            shares.append(min(shape.cycles) / min(timed[gemm] for gemm in picked))
        print(
            f"{name}, {len(shapes)} shapes: the best of the model's first {count} reaches "
            f"{statistics.fmean(shares):.2%} of the best timed, at worst {min(shares):.1%}"
        )


def main(command: str, *arguments: str) -> None:
    if command == "measure":
        measure(draw_trials(*map(int, arguments)))
        return
    shapes = [read(line) for path in arguments for line in Path(path).read_text().splitlines()]
    score("Present costs", shapes, Costs())
    score("Fitted to the other half", shapes[1::2], fit(shapes[::2]))
    print(fit(shapes))


if __name__ == "__main__":
    main(*sys.argv[1:])

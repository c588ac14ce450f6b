"""Aligning ragged operands. It is part of every launch, and so of the time."""

import dataclasses
import functools

import numpy as np

from flopfleet_kernels.gemms.product import ceil_div
from flopfleet_kernels.gemms.repack import BLOCK_BYTES, BUILD, THREADS
from flopfleet_kernels.gpu.arguments import MATRIX, Arguments, Placed
from flopfleet_kernels.gpu.buffers import Buffers, Scratch
from flopfleet_kernels.gpu.device import Gpu
from flopfleet_kernels.gpu.launching import Call


class Repacker:
    """Has room for one copy of each ragged operand, shared by all kernels and sets."""

    def __init__(self, gpu: Gpu, scratch: Scratch, first: Arguments) -> None:
        self._gpu = gpu
        self._scratch = scratch
        self._held: list[Buffers] = []
        self._inputs = {"a": first.a, "b": first.b}

    @functools.cached_property
    def _targets(self) -> dict[str, Placed]:
        inputs = self._inputs.items()
        return {name: self._room_for(placed) for name, placed in inputs if placed.matrix.is_ragged}

    def align(self, given: Arguments, *, eager: bool) -> tuple[list[Call], Arguments]:
        """What must run first, and the arguments that hold after it."""
        if not self._targets:
            return [], given
        a, b = self._targets.get("a", given.a), self._targets.get("b", given.b)
        copies, blocks = [], []
        for source, target in ((given.a, a), (given.b, b)):
            copies.append(np.array([source.fields, target.fields], MATRIX))
            size = 0 if target is source else target.matrix.rows * target.pitch
            blocks.append(ceil_div(size, BLOCK_BYTES))
        call = Call(
            self._gpu, self._gpu.kernel(BUILD, "repack"), (sum(blocks), 1), THREADS,
            (*copies, np.uint32(blocks[0]), np.uint32(eager)), overlaps=True, scratch=self._held,
        )  # fmt: skip
        return [call], dataclasses.replace(given, a=a, b=b)

    def _room_for(self, placed: Placed) -> Placed:
        pitch = placed.matrix.aligned_pitch
        self._held.append(self._scratch.take(placed.matrix.rows * pitch))
        return Placed(placed.matrix, self._held[-1].address(0), pitch)

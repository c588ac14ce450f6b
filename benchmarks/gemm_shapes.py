"""Random GEMM sizes."""

import math
import random

from flopfleet.shapes import Shape

_SMALLEST, _LARGEST = 16, 16384
_MOST_OPERATIONS = 3e11


def draw_shape(rng: random.Random, multiple: int, fewest_operations: float = 0) -> Shape:
    """Log-uniform sides. With a multiple of 1, the shape is ragged in bf16's layout nt."""
    while True:
        sides = (_SMALLEST * (_LARGEST / _SMALLEST) ** rng.random() for _ in range(3))
        shape = Shape(*(math.ceil(side / multiple) * multiple for side in sides))
        is_of_kind = multiple > 1 or shape.n % 8 or shape.k % 8
        if is_of_kind and fewest_operations <= shape.operations <= _MOST_OPERATIONS:
            return shape

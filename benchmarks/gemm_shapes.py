"""Random GEMM sizes."""

import math
import random

from flopfleet.shapes import Shape

_LARGEST = 16384
_MOST_OPERATIONS = 3e11


def draw_shape(rng: random.Random, multiple: int, smallest: Shape) -> Shape:
    """Log-uniform sides. With a multiple of 1, the shape is ragged in bf16's layout nt."""
    while True:
        sides = (low * (_LARGEST / low) ** rng.random() for low in vars(smallest).values())
        shape = Shape(*(math.ceil(side / multiple) * multiple for side in sides))
        if shape.operations <= _MOST_OPERATIONS and (multiple > 1 or shape.n % 8 or shape.k % 8):
            return shape

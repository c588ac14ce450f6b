"""The settings of cuda/repack.cu."""

from flopfleet_kernels.build import Build
from flopfleet_kernels.gemms.product import PIECE_BYTES

THREADS = 256
_PIECES = 2
BLOCK_BYTES = THREADS * _PIECES * PIECE_BYTES
BUILD = Build.of("repack.cu", THREADS=THREADS, PIECES=_PIECES)

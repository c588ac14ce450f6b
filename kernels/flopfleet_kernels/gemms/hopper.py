"""The settings of cuda/gemm_sm90.cu."""

from typing import NamedTuple

from flopfleet.vocabulary import DType
from flopfleet_kernels.build import Build
from flopfleet_kernels.gemms.product import LINE_BYTES, Product, ceil_div, round_up

CAPABILITY = 90
# The most that a block can have.
SHARED_BYTES = 227 * 1024
# A warp's rows of one wgmma, which it stores in chunks one line wide.
CHUNK_ROWS = 16
# Rows are swizzled in groups of so many.
_SWIZZLE_ROWS = 8

_WARPGROUP = 128
_MMA_ROWS = 64
_BARRIER_BYTES = 2 * 8
_CHUNK_BYTES = CHUNK_ROWS * LINE_BYTES
_CHUNK_REGISTERS = _CHUNK_BYTES // 32 // 4
_SM_REGISTERS = 65536
_PRODUCER_REGISTERS = 40
# For a consumer's addresses and counters.
_WORKING_REGISTERS = 32
# What ptxas wants for a wgmma besides its sums.
_MMA_REGISTERS = 26


class HopperGemm(NamedTuple):
    tile_m: int
    tile_n: int
    # Warpgroups that multiply, and that load. With no producer, the one consumer loads too.
    consumers: int
    producers: int = 1
    most_stages: int = 16
    cluster_m: int = 1
    cluster_n: int = 1
    # Without them, the producers' threads load rows of any alignment, and nothing is repacked.
    tma_loads: bool = True
    overlap_stores: bool = True
    # The rest need no compiling.
    tma_stores: bool = True
    persistent: bool = True
    # The height, in clusters, of the bands in which C is swept.
    band: int = 8
    # K is split so many ways at most, for the tiles that do not fill a wave.
    most_splits: int = 1
    # Each kernel lets the next one set up as soon as there is room. That saves part of a launch,
    # but scatters neighbouring tiles over the chip, whose reads of L2 then merge less often.
    eager: bool = False
    # Its set-up overlaps the end of the kernel before it.
    overlap_launches: bool = True

    @property
    def threads(self) -> int:
        return (self.consumers + self.producers) * _WARPGROUP

    @property
    def cluster(self) -> int:
        return self.cluster_m * self.cluster_n

    @property
    def needs_alignment(self) -> bool:
        return self.tma_loads

    def stores_with_tma(self, product: Product) -> bool:
        return self.tma_stores and not product.c.is_ragged

    def panel_rows(self, product: Product) -> tuple[int, int]:
        """Of A and of B. The blocks of a cluster that share an operand each load some of them."""
        layout, depth = product.layout, LINE_BYTES // product.input_bytes
        return (
            self.tile_m if layout.a_is_k_major else depth,
            self.tile_n if layout.b_is_k_major else depth,
        )

    def stage_bytes(self, product: Product) -> int:
        # A tile of B that is not K-major comes in whole panels.
        panel = 1 if product.layout.b_is_k_major else LINE_BYTES // product.input_bytes
        return (self.tile_m + round_up(self.tile_n, panel)) * LINE_BYTES

    def fits(self, product: Product) -> bool:
        a_rows, b_rows = self.panel_rows(product)
        is_in_eights = (
            self.tma_loads and self.tile_n > _MMA_ROWS and product.dtype is not DType.INT8
        )
        return (
            self.tile_n % (8 if is_in_eights else 16) == 0
            and a_rows % (self.cluster_n * _SWIZZLE_ROWS) == 0
            and b_rows % (self.cluster_m * _SWIZZLE_ROWS) == 0
            and self._spare_registers >= 0
            # ptxas holds each instruction against the registers that a thread starts with.
            and self.tile_n // 2 + _MMA_REGISTERS <= self._starting_registers
            and self.stages(product) >= min(self.most_stages, 3)
        )

    def stages(self, product: Product) -> int:
        free = SHARED_BYTES - self._output_bytes(1)
        return min(self.most_stages, free // (self.stage_bytes(product) + _BARRIER_BYTES))

    def shared_bytes(self, product: Product) -> int:
        return self._ring_bytes(product) + self._output_bytes(self._output_buffers(product))

    def chunks(self, product: Product) -> int:
        """Of one warp, in one tile."""
        return self._row_blocks * ceil_div(self.tile_n * product.c.element_bytes, LINE_BYTES)

    def held_chunks(self, product: Product) -> int:
        """How many of them wait in registers until the next tile has begun."""
        room = self._spare_registers // _CHUNK_REGISTERS if self.overlap_stores else 0
        return min(self.chunks(product), room)

    def build(self, product: Product) -> Build:
        compiled = ("tile_m", "tile_n", "consumers", "producers", "cluster_m", "cluster_n")
        sums = range(self.tile_n // 2)
        kind = "r" if product.dtype is DType.INT8 else "f"
        defines: dict[str, int | str] = {
            **product.defines(),
            **{name.upper(): int(getattr(self, name)) for name in (*compiled, "tma_loads")},
            "STAGES": self.stages(product),
            "OUTPUT_BUFFERS": self._output_buffers(product),
            "HELD_CHUNKS": self.held_chunks(product),
            "CONSUMER_REGISTERS": self._consumer_registers if self._moves_registers else 0,
            "PRODUCER_REGISTERS": _PRODUCER_REGISTERS,
            # Inline PTX takes no arrays, and the preprocessor cannot count.
            "SUM_NAMES": f'"{{{", ".join(f"%{i + 3}" for i in sums)}}}"',
            "SUM_OPERANDS": ", ".join(f'"+{kind}"(sums[{i}])' for i in sums),
        }
        return Build.of("gemm_sm90.cu", **defines)

    @property
    def _row_blocks(self) -> int:
        return self.tile_m // self.consumers // _MMA_ROWS

    @property
    def _moves_registers(self) -> bool:
        return self.tma_loads and self.consumers > 1

    @property
    def _starting_registers(self) -> int:
        return min(248, _SM_REGISTERS // self.threads // 8 * 8)

    @property
    def _consumer_registers(self) -> int:
        if not self._moves_registers:
            return self._starting_registers
        pool = self._starting_registers * (self.consumers + self.producers) - _PRODUCER_REGISTERS
        return pool // self.consumers // 8 * 8

    @property
    def _spare_registers(self) -> int:
        return self._consumer_registers - self._row_blocks * self.tile_n // 2 - _WORKING_REGISTERS

    def _ring_bytes(self, product: Product) -> int:
        return self.stages(product) * (self.stage_bytes(product) + _BARRIER_BYTES)

    def _output_bytes(self, buffers: int) -> int:
        return buffers * self.consumers * 4 * _CHUNK_BYTES

    def _output_buffers(self, product: Product) -> int:
        room = (SHARED_BYTES - self._ring_bytes(product)) // self._output_bytes(1)
        # Threads that load need the room as L1, and a block with no producer needs neighbours.
        return min(room, 4 if self.producers and self.tma_loads else 1)

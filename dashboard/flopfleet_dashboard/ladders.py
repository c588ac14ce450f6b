"""Each SKU's way from the naive GEMM to the tuned one, a step at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flopfleet.comparison import Comparison
from flopfleet.fleet import KernelInfo
from flopfleet.gaps import PART_TITLES, Gap, split_gap
from flopfleet.spans import change
from flopfleet.vocabulary import Provenance
from flopfleet_dashboard.series import Entry

LADDER_SET = "gemm-ladder"
TOP_STEP = "tuned"
YARDSTICK = "cublaslt-best"
_REFERENCES = ("cublaslt", YARDSTICK)


@dataclass(frozen=True)
class Rung:
    kernel: KernelInfo
    entry: Entry | None = None
    # The nearest step below that has a figure. A reference has none.
    below: Entry | None = None
    share_of_yardstick: float | None = None

    @property
    def is_reference(self) -> bool:
        return self.kernel.name in _REFERENCES

    @property
    def gain(self) -> Gap | None:
        if self.entry and self.below:
            return split_gap(self.below.figure, self.entry.figure)
        return None

    @property
    def gain_parts(self) -> list[str]:
        """Two steps on one SKU have the same SMs and rates, which are left out."""
        parts = self.gain.parts if self.gain else {}
        return [
            f"{PART_TITLES[part]} {change(ratio)}"
            for part, ratio in parts.items()
            if len(parts) > 1 and (ratio != 1 or part in ("clock", "efficiency"))
        ]

    @property
    def changes_gpus(self) -> bool:
        """Whether its gain also holds the difference between cards."""
        return bool(
            self.entry and self.below and self.entry.figure.uuids != self.below.figure.uuids
        )


@dataclass(frozen=True)
class Ladder:
    # Its lowest step, which gives its SKU, group and provenance.
    foot: Entry
    rungs: list[Rung]


def is_own_step(kernel: str) -> bool:
    """Other sets measure the rest too, so those alone make no ladder."""
    return kernel not in (TOP_STEP, *_REFERENCES)


def _climb(kernels: Sequence[KernelInfo], entries: Mapping[str, Entry]) -> list[Rung]:
    rungs, below, yardstick = [], None, entries.get(YARDSTICK)
    for kernel in kernels:
        entry = entries.get(kernel.name)
        share = entry.figure.value / yardstick.figure.value if entry and yardstick else None
        is_step = entry and kernel.name not in _REFERENCES
        rungs.append(Rung(kernel, entry, below if is_step else None, share))
        below = entry if is_step else below
    return rungs


def ladders(kernels: Sequence[KernelInfo], cases: Sequence[Comparison]) -> list[Ladder]:
    """One for each SKU and group. The fleet's replaces the recorded one; they are never mixed."""
    found: dict[str, dict[tuple[Provenance, str], dict[str, Entry]]] = {}
    for case in cases:
        for item in case.items:
            sources = found.setdefault(item.sku, {})
            for figure in item.figures:
                entry = Entry(case, item, figure, figure.group or "")
                # The first of a source is its largest pool.
                by_kernel = sources.setdefault((figure.provenance, entry.variant), {})
                by_kernel.setdefault(case.query.kernel, entry)
    built = []
    for sources in found.values():
        own = [
            Ladder(next(iter(entries.values())), _climb(kernels, entries))
            for entries in sources.values()
            if any(map(is_own_step, entries))
        ]
        built += [each for each in own if each.foot.figure.provenance is Provenance.MEASURED] or own
    return built

"""What is to be compiled. Apart from the compiler, so that listing kernels does not load NVRTC."""

from typing import NamedTuple, Self


class Build(NamedTuple):
    """A file of cuda/, with its settings."""

    source: str
    defines: tuple[tuple[str, int | str], ...]

    @classmethod
    def of(cls, source: str, **defines: int | str) -> Self:
        return cls(source, tuple(defines.items()))

"""How a kernel set is declared, and how a request becomes its list of trials."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from flopfleet.errors import InvalidFieldError, quote
from flopfleet.fleet import KernelSetInfo
from flopfleet.jobs import MAX_TRIALS, Benchmark
from flopfleet.results import CHECK, Trial
from flopfleet.shapes import Shape
from flopfleet.vocabulary import Cache, Data, DeviceKind, DType, Layout, Mode, fold

# A check has one method, whatever the request names.
_UNTIMED = Benchmark(kernel_set=CHECK, mode=[Mode.BURST], data=[Data.INTS], cache=[Cache.WARM])


@dataclass(frozen=True)
class Kernel:
    name: str
    summary: str
    device_kind: DeviceKind
    operation: str
    # "module:function", taking a Trial and a device and returning a Workload or Findings.
    # A name rather than the function, so that only the measuring process imports CuPy.
    prepare: str


@dataclass(frozen=True)
class Sweep:
    """A kernel with its default cases. What a request names replaces the default."""

    kernel: Kernel
    dtypes: tuple[DType, ...]
    shapes: tuple[Shape, ...]
    modes: tuple[Mode, ...] = tuple(Mode)
    cache: Cache = Cache.WARM
    layouts: tuple[Layout, ...] = (Layout.NT,)
    # For a kernel to which the request's dtype, size and layout do not apply.
    fixed_case: bool = False


@dataclass(frozen=True)
class KernelSet:
    name: str
    summary: str
    sweeps: tuple[Sweep, ...]

    @property
    def kernels(self) -> list[Kernel]:
        return list(dict.fromkeys(sweep.kernel for sweep in self.sweeps))

    def describe(self) -> KernelSetInfo:
        return KernelSetInfo.model_validate(self, from_attributes=True)

    def kernel_names(self, spellings: Iterable[str]) -> list[str]:
        names: Mapping[str, str] = {fold(kernel.name): kernel.name for kernel in self.kernels}
        for spelling in spellings:
            if fold(spelling) not in names:
                choices = ", ".join(names.values())
                raise InvalidFieldError(
                    "kernel", f"{quote(spelling)} is not in {self.name}; use one of {choices}"
                )
        return [names[fold(spelling)] for spelling in spellings]

    def plan(self, request: Benchmark, kind: DeviceKind) -> list[Trial]:
        wanted = self.kernel_names(request.kernel)
        trials: dict[Trial, None] = {}
        for sweep in self.sweeps:
            if sweep.kernel.device_kind is kind and (not wanted or sweep.kernel.name in wanted):
                for trial in self._expand(sweep, request):
                    trials[trial] = None
                    if len(trials) > MAX_TRIALS:
                        raise InvalidFieldError(
                            "size",
                            f"the combinations come to more than {MAX_TRIALS} results a device; "
                            "split the job",
                        )
        if not trials:
            choices = ", ".join(k.name for k in self.kernels if k.device_kind is kind)
            if not choices:
                raise InvalidFieldError(
                    "kernel_set", f"{self.name} cannot run on a {kind.upper()}; use gemm or quick"
                )
            raise InvalidFieldError(
                "kernel", f"{', '.join(wanted)} cannot run on a {kind.upper()}; use {choices}"
            )
        # Bursts go first: sustained load heats the card, which would slow the bursts after it.
        return sorted(trials, key=lambda t: (t.mode is Mode.SUSTAINED, t.dtype, t.shape))

    def _expand(self, sweep: Sweep, request: Benchmark) -> Iterator[Trial]:
        case = Benchmark(kernel_set=self.name) if sweep.fixed_case else request
        method = _UNTIMED if sweep.kernel.operation == CHECK else request
        for dtype, shape, layout, mode, data, cache, sm_limit in itertools.product(
            case.dtype or sweep.dtypes,
            case.size or sweep.shapes,
            case.layout or sweep.layouts,
            method.mode or sweep.modes,
            method.data or [Data.NORMAL],
            method.cache or [sweep.cache],
            request.sm_count or (None,),
        ):
            yield Trial(
                kernel_set=self.name,
                kernel=sweep.kernel.name,
                operation=sweep.kernel.operation,
                dtype=dtype,
                m=shape.m,
                n=shape.n,
                k=shape.k,
                layout=layout,
                mode=mode,
                data=data,
                cache=cache,
                sm_limit=sm_limit,
            )

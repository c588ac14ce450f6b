"""The URLs of views."""

from collections.abc import Mapping
from urllib.parse import urlencode

from flopfleet.figures import Figure
from flopfleet.queries import CASE_WORDS, ComparisonQuery
from flopfleet.results import Result
from flopfleet.vocabulary import DeviceKind, Status


def link(path: str, fields: Mapping[str, object], /, **changes: object) -> str:
    kept = {name: value for name, value in {**fields, **changes}.items() if value not in (None, "")}
    return f"{path}?{urlencode(kept, doseq=True)}".removesuffix("?")


def compare_link(query: ComparisonQuery, path: str = "/", **changes: object) -> str:
    # These are always given, since their defaults follow the kernel set.
    fields = query.model_dump(mode="json", include={"kernel", "dtype", "size", "mode", "cache"})
    return link(path, query.model_dump(mode="json", exclude_defaults=True) | fields, **changes)


def case_fields(result: Result) -> dict[str, object]:
    words = {field: getattr(result, field) for field in CASE_WORDS}
    return {"kernel": result.kernel, "size": str(result.shape), **words}


def case_link(result: Result, path: str = "/") -> str:
    """The comparison that this result enters."""
    baseline = result.cohort if result.fingerprint.kind is DeviceKind.CPU else None
    chosen = {"kernel_set": result.kernel_set, "sm_count": result.partition, "baseline": baseline}
    return link(path, chosen | case_fields(result))


def source_link(figure: Figure) -> str | None:
    return f"/results/{figure.result}" if figure.result else figure.url


def history_fields(result: Result) -> dict[str, object]:
    """The filter for the ok results of its case, on its device and with its share of the SMs."""
    place = {"device": result.fingerprint.uuid, "sku": result.cohort, "status": Status.OK}
    return case_fields(result) | place

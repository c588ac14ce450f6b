"""SKUs against each other: one case's gap, all cases, sizes, power, and the ladder."""

from collections.abc import Callable, Iterable, Iterator

from fastapi import Request, Response
from sqlmodel import Session

from flopfleet.comparison import Comparison
from flopfleet.expecting.expectation import SUSTAINED_SHARE
from flopfleet.queries import CASE_WORDS, ComparisonQuery, ResultFilter
from flopfleet.reference import recorded_results
from flopfleet.vocabulary import DeviceKind, Mode
from flopfleet_api.comparisons import compare_fleet, survey_fleet
from flopfleet_api.dependencies import Database
from flopfleet_api.kernel_sets import describe_kernel_set, timed_kernel_sets
from flopfleet_api.store import devices
from flopfleet_api.store.results import find_results
from flopfleet_dashboard.charts.heat_map import heat_maps, with_ratios
from flopfleet_dashboard.charts.ladder import ladder_charts
from flopfleet_dashboard.charts.power import per_watt_chart, window_chart
from flopfleet_dashboard.charts.sizes import roofline_chart, size_chart
from flopfleet_dashboard.charts.spread import spread_chart
from flopfleet_dashboard.compare_form import choose, choose_what_is_valid, form_context
from flopfleet_dashboard.gap_cards import gap_cards
from flopfleet_dashboard.ladders import (
    LADDER_SET,
    TOP_STEP,
    YARDSTICK,
    Ladder,
    is_own_step,
    ladders,
)
from flopfleet_dashboard.power import Endurance, endurances
from flopfleet_dashboard.rendering import download, render, wants_csv
from flopfleet_dashboard.routing import REFUSALS, describe_refusal, page_router, read_query
from flopfleet_dashboard.series import across_cases, charted

router = page_router()

Context = dict[str, object]
Row = dict[str, object]
# Gives its template's context, and its table.
View = Callable[[Session, ComparisonQuery], tuple[Context, Iterable[Row]]]

_LATEST_RESULTS = 8


def _case_cells(comparison: Comparison) -> Row:
    return comparison.query.model_dump(mode="json", include={"kernel", "size", *CASE_WORDS})


def _figure_rows(comparisons: Iterable[Comparison]) -> Iterator[Row]:
    for comparison in comparisons:
        query = _case_cells(comparison)
        for item in comparison.items:
            sku = item.model_dump(include={"datasheet", "ceiling", "rated_power_w"})
            for figure in item.figures:
                parts = figure.gap.parts if figure.gap else {}
                yield {
                    "sku": item.sku,
                    **query,
                    "unit": comparison.unit,
                    **figure.model_dump(mode="json", exclude={"gap"}),
                    **sku,
                    "baseline": comparison.query.baseline,
                    "ratio": figure.gap and figure.gap.ratio,
                    **{f"ratio_from_{part}": ratio for part, ratio in parts.items()},
                }


def _endurance_row(each: Endurance) -> Row:
    row: Row = {
        "sku": each.entry.item.sku,
        "group": each.entry.variant,
        "unit": each.entry.case.unit,
    }
    for mode, entry in ((Mode.BURST, each.burst), (Mode.SUSTAINED, each.sustained)):
        for field in ("value", "provenance", "url", "devices", "clock_mhz"):
            row[f"{mode}_{field}"] = entry and getattr(entry.figure, field)
    for name, span in (("sustained_estimate", each.estimate), ("per_watt", each.per_watt)):
        row |= {f"{name}_low": span and span.low, f"{name}_high": span and span.high}
    return row | {
        "per_watt_provenance": each.per_watt and each.per_watt_provenance,
        "power_w": each.drawn_w,
        "power_limit_w": each.under_load.power_limit_w,
    }


def _ladder_rows(found: Iterable[Ladder]) -> Iterator[Row]:
    for rung in (rung for ladder in found for rung in ladder.rungs):
        if entry := rung.entry:
            parts = rung.gain.parts if rung.gain else {}
            yield {
                "sku": entry.item.sku,
                **_case_cells(entry.case),
                "role": "reference" if rung.is_reference else "step",
                "idea": rung.kernel.summary,
                "unit": entry.case.unit,
                **entry.figure.model_dump(mode="json", exclude={"gap"}),
                "share_of_cublaslt_best": rung.share_of_yardstick,
                "step_before": rung.below and rung.below.case.query.kernel,
                "gain": rung.gain and rung.gain.ratio,
                **{f"gain_from_{part}": ratio for part, ratio in parts.items()},
            }


def _gap(session: Session, query: ComparisonQuery) -> tuple[Context, Iterable[Row]]:
    comparison = compare_fleet(session, query)
    shown = charted(comparison)
    speeds = ResultFilter(kernel_set=[each.name for each in timed_kernel_sets()], order="newest")
    context = {
        "comparison": comparison,
        "shown": shown,
        "apart": [item for item in comparison.items[len(shown) :] if item.figures],
        "spread": spread_chart(comparison, devices.hosts(session)),
        "cards": gap_cards(comparison),
        "latest": find_results(session, speeds, None, _LATEST_RESULTS),
    }
    return context, _figure_rows([comparison])


def _cases(session: Session, query: ComparisonQuery) -> tuple[Context, Iterable[Row]]:
    found = survey_fleet(session, query, {"kernel", "dtype", "size", "cache"})
    # A sweep of tiles on one SKU has no ratio, and is still worth seeing whole.
    cases = with_ratios(found) or [each for each in found if across_cases([each])]
    series = across_cases(cases)
    context: Context = {"cases": cases, "series": series, "heat_maps": heat_maps(cases)}
    return context | {"has_ratios": bool(with_ratios(cases[:1]))}, _figure_rows(cases)


def _sizes(session: Session, query: ComparisonQuery) -> tuple[Context, Iterable[Row]]:
    cases = survey_fleet(session, query, {"size"})
    context: Context = {"cases": cases, "series": (series := across_cases(cases))}
    if series:
        unit, is_product = cases[0].unit, cases[0].operation == "gemm"
        has_roofs = is_product and cases[0].items[0].kind is DeviceKind.GPU
        context["sizes"] = size_chart(series, unit)
        context["roofline"] = roofline_chart(series, unit) if has_roofs else None
    return context, _figure_rows(cases)


def _power(session: Session, query: ComparisonQuery) -> tuple[Context, Iterable[Row]]:
    found = endurances(survey_fleet(session, query, {"mode"}))
    context: Context = {"endurances": found, "sustained_share": SUSTAINED_SHARE}
    if found:
        unit = context["unit"] = str(found[0].entry.case.unit)
        context |= {"windows": window_chart(found, unit), "per_watt": per_watt_chart(found, unit)}
    return context, map(_endurance_row, found)


def _ladder(session: Session, query: ComparisonQuery) -> tuple[Context, Iterable[Row]]:
    cases = survey_fleet(session, query, {"kernel"})
    found = ladders(describe_kernel_set(LADDER_SET).kernels, cases)
    gpus = (item.sku for case in cases[:1] for item in case.items if item.kind is DeviceKind.GPU)
    recorded = (r for r in recorded_results() if r.kernel_set == LADDER_SET)
    context: Context = {
        "ladders": found,
        "charts": ladder_charts(found),
        "yardstick": YARDSTICK,
        "without": [sku for sku in gpus if all(each.foot.item.sku != sku for each in found)],
        "known_sizes": sorted({r.shape for r in recorded if is_own_step(r.kernel)}),
    }
    return context, _ladder_rows(found)


def _show(request: Request, session: Session, name: str, view: View, **fixed: str) -> Response:
    try:
        query = choose(session, read_query(request, ComparisonQuery).model_copy(update=fixed))
        context, rows = view(session, query)
    except REFUSALS as error:
        status, problem = describe_refusal(error)
        form = form_context(request, session, choose_what_is_valid(session, request, fixed))
        return render(request, "compare/form.html", status, **form, problem=problem)
    if wants_csv(request):
        return download(name, rows)
    form = form_context(request, session, query)
    return render(request, f"compare/{name}.html", 200, **form | context)


@router.get("/")
def show_gap(request: Request, session: Database) -> Response:
    return _show(request, session, "gap", _gap)


@router.get("/compare/cases")
def show_cases(request: Request, session: Database) -> Response:
    return _show(request, session, "cases", _cases)


@router.get("/compare/sizes")
def show_sizes(request: Request, session: Database) -> Response:
    return _show(request, session, "sizes", _sizes)


@router.get("/compare/power")
def show_power(request: Request, session: Database) -> Response:
    return _show(request, session, "power", _power)


@router.get("/compare/ladder")
def show_ladder(request: Request, session: Database) -> Response:
    return _show(request, session, "ladder", _ladder, kernel_set=LADDER_SET, kernel=TOP_STEP)

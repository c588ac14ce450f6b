"""A ladder's steps as bars, above the vendor library's."""

from collections.abc import Sequence

from flopfleet.formatting import figure
from flopfleet.spans import change
from flopfleet_dashboard.charts import style
from flopfleet_dashboard.charts.style import Chart
from flopfleet_dashboard.ladders import YARDSTICK, Ladder

_ROW_PX = 26


def _chart(ladder: Ladder, top: float) -> Chart:
    traces, labels, notes, lines = [], [], [], []
    for row, rung in enumerate(ladder.rungs):
        labels.append(style.text(rung.kernel.name))
        if rung.entry is None:
            notes.append("no figure")
            continue
        value = rung.entry.figure.value
        look = {"color": style.NEUTRAL} if rung.is_reference else {}
        bar = style.figure_bar(row, rung.entry, **look)
        traces.append(
            bar | {"hovertext": f"{bar['hovertext']}<br>{style.text(rung.kernel.summary)}"}
        )
        notes.append(f"<b>{figure(value)}</b> {change(rung.gain.ratio) if rung.gain else ''}")
        if rung.kernel.name == YARDSTICK:
            place = {"x0": value, "x1": value, "yref": "paper", "y0": 0, "y1": 1}
            line = {"color": style.QUIET, "width": 1, "dash": "dot"}
            lines.append({"type": "line", "line": line, **place})
    axis = style.titled(ladder.foot.case.unit) | {"range": [0, top * 1.03], "tickangle": 0}
    layout = style.row_layout(labels, notes, axis)
    layout["margin"]["r"] = 108
    return {
        "data": traces,
        "layout": layout | {"height": 48 + _ROW_PX * len(labels), "shapes": lines},
    }


def ladder_charts(ladders: Sequence[Ladder]) -> list[Chart]:
    """All on one scale, so that SKUs can be held against each other."""
    values = [rung.entry.figure.value for each in ladders for rung in each.rungs if rung.entry]
    return [_chart(each, max(values)) for each in ladders]

"""Charts, as SVG to put in the page. They hold dates, counts and our own words, never a user's text."""

import sys
from collections.abc import Iterable, Sequence
from math import ceil

import pygal
from markupsafe import Markup
from pygal.style import Style

from gss_assets.operations.report.period import Period
from gss_assets.operations.report.tallies import Tally, summed

# pygal adds an import hook for its maps, in an obsolete form that breaks other tools in the process, such as pytest.
sys.meta_path[:] = [hook for hook in sys.meta_path if type(hook).__module__ != "pygal"]

# Each kind that means trouble also has a sign in the calendars, for those who cannot tell these apart.
COLOURS = {
    "loaded": "#4ca57c",
    "passed": "#4ca57c",
    "skipped": "#c3e2d2",
    "failed": "#cf3b34",
    "blocked": "#e8883a",
    "quarantined": "#e8883a",
    "recovered": "#ecc24d",
    "warned": "#ecc24d",
    "cancelled": "#77808c",
    "other": "#77808c",
    "running": "#3f86d4",
    "undone": "#9068c0",
}
_DATE_LABELS = 8


def columns_chart(period: Period, tallies: Iterable[Tally], worst_first: Sequence[str], height: int = 190) -> Markup:
    """A stacked bar for each column of the period, with the worst at the foot, where it is easiest to compare."""
    totals, columns = summed(tallies), range(len(period.columns))
    kinds = [kind for kind in worst_first if any(totals.get((column, kind)) for column in columns)]
    if not kinds:
        return Markup()
    style = Style(
        colors=[COLOURS[kind] for kind in kinds],
        background="transparent",
        plot_background="transparent",
        font_family="system-ui, sans-serif",
        opacity=1,
        stroke_opacity=0,
        label_font_size=12,
        major_label_font_size=12,
        legend_font_size=13,
        guide_stroke_color="#dde1e6",
        major_guide_stroke_color="#dde1e6",
    )
    chart = pygal.StackedBar(
        style=style,
        js=[],
        width=1120,
        height=height,
        margin=10,
        disable_xml_declaration=True,
        truncate_label=-1,
        show_minor_x_labels=False,
        print_values=False,
        value_formatter="{:,.0f}".format,
    )
    chart.x_labels = [
        f"{first:%b} {first.day}{f', {first:%Y}' if period.days > 300 else ''}" for first, _ in period.columns
    ]
    chart.x_labels_major = chart.x_labels[:: ceil(len(columns) / _DATE_LABELS)]
    chart.y_labels = _round_steps(max(sum(totals.get((column, kind), 0) for kind in kinds) for column in columns))
    for kind in kinds:
        chart.add(kind, [totals.get((column, kind)) for column in columns])
    drawing = chart.render_tree()
    for parent in list(drawing.iter()):
        # Comments are the children whose tag is not text.
        parent[:] = [child for child in parent if isinstance(child.tag, str) and child.tag not in ("script", "desc")]
    return Markup(pygal.etree.etree.tostring(drawing, encoding="unicode"))


def _round_steps(highest: int) -> list[int]:
    """Whole numbers only, which pygal's own scale does not promise."""
    step = next(
        size for power in range(19) for size in (10**power, 2 * 10**power, 5 * 10**power) if size * 4 >= highest
    )
    return list(range(0, highest + step, step))

"""One model version's scores over time, placed on a chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from scoring.results import Result
from service.pages.wording import day, percent, score_text

# The least that the vertical axis spans, so that noise is not drawn as a steep change.
_LEAST_SPAN = {"years": 15.0, "points": 10.0}
_ROOM_FOR_LABEL = 0.2
# The part of the chart that holds points, in per cent. The rest is for labels.
_LEFT, _WIDTH, _FOOT, _HEIGHT = 7, 86, 66, 42


class Point(NamedTuple):
    """`x`, `y`, `low` and `high` are places in the chart, in per cent from its top left."""

    as_of: str
    text: str
    class_name: str | None
    x: float
    y: float
    low: float
    high: float
    is_labelled: bool


@dataclass(frozen=True)
class Course:
    """A profile has no value, so its course is that of its last class, which `share_of` names."""

    points: list[Point]
    share_of: str | None

    @property
    def in_words(self) -> str:
        return ", ".join(f"{point.text} on {day(point.as_of)}" for point in self.points)

    @property
    def paths(self) -> dict[str, str]:
        """By class, from the back. An element for each point would take most of a page's time."""
        places = [f"{point.x} {point.y}" for point in self.points]
        return {
            "range": "".join(f"M{p.x} {p.low}V{p.high}" for p in self.points if p.low != p.high),
            "trend": f"M{'L'.join(places)}",
            "dots": "".join(f"M{place}h.01" for place in places),
        }


def course_of(newest_first: Sequence[tuple[str, Result]]) -> Course | None:
    """Of several results on one day the last counts, as it corrects the others."""
    by_day = dict(reversed(newest_first))
    scored = {as_of: result for as_of, result in by_day.items() if result["status"] == "scored"}
    if len(scored) < 2:
        return None
    first = next(iter(scored.values()))
    share_of = list(first["memberships"] or ())[-1] if first["value"] is None else None
    spans = [_span(result, share_of) for result in scored.values()]
    bottom, top = min(span[1] for span in spans), max(span[2] for span in spans)
    height = max(top - bottom, _LEAST_SPAN.get(first["unit"] or "", 0.3))
    bottom -= (height - (top - bottom)) / 2
    days = [date.fromisoformat(as_of).toordinal() for as_of in scored]
    xs = [(each - days[0]) / (days[-1] - days[0]) for each in days]
    points = []
    for (as_of, result), x, span, fits in zip(scored.items(), xs, spans, _room(xs), strict=True):
        y, low, high = (round(_FOOT - _HEIGHT * (value - bottom) / height, 1) for value in span)
        text = percent(span[0]) if share_of else score_text(span[0], result)
        across = round(_LEFT + _WIDTH * x, 1)
        points.append(Point(as_of, text, result["class"], across, y, low, high, fits))
    return Course(points, share_of)


def _span(result: Result, share_of: str | None) -> tuple[float, float, float]:
    value = (result["memberships"] or {})[share_of] if share_of else result["value"]
    assert value is not None
    lower, upper = result["lower"], result["upper"]
    return value, value if lower is None else lower, value if upper is None else upper


def _room(xs: Sequence[float]) -> list[bool]:
    """Which points have room for a label. The newest always has."""
    has_room, last = [], 2.0
    for x in reversed(xs):
        has_room.append(last - x >= _ROOM_FOR_LABEL)
        last = x if has_room[-1] else last
    return has_room[::-1]

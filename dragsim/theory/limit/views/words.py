"""Settings, values of b and rankings, as they stand in titles, tables and notes."""

import math

import numpy as np

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.methods import METHODS
from dragsim.report.table import Column
from dragsim.report.words import counted
from dragsim.theory.limit.ranking import Standings
from dragsim.theory.limit.setting import Setting


def swept_part(setting: Setting) -> str:
    """Describe the part of a setting that a sweep varies."""
    return f"ρ = {setting.rho:g}, c = {setting.c:g}"


def fixed_part(setting: Setting) -> str:
    """Describe the rest of a setting."""
    parts = [f"x = {setting.x:g}"]
    if setting.bags is not None:
        parts.append(counted(setting.bags, "bag"))
    if setting.bag_fraction != defaults.BAG_FRACTION:
        parts.append(f"bag fraction {setting.bag_fraction:g}")
    return ", ".join(parts)


def whole_setting(setting: Setting) -> str:
    """Describe a setting."""
    return f"{swept_part(setting)}, {fixed_part(setting)}"


def thinning(shown: int, total: int) -> str:
    """Return a title's remark that values of b were left out, if any were."""
    return f" ({shown} of {total:,} values of b)" if shown < total else ""


def b_column(b: Floats) -> Column:
    """Format values of b with as few decimals as show them all, or else in the general format."""
    for decimals in range(5):
        if np.abs(b).max() < 1e7 and np.allclose(b.round(decimals), b, rtol=1e-12, atol=0):
            return Column("b", [f"{value:z.{decimals}f}" for value in b])
    return Column("b", [f"{value:.8g}" for value in b])


def _end(b: float) -> str:
    return f"{b:.3f}" if b >= 0.01 else f"{b:.2g}"


def _interval(start: float, end: float) -> str:
    if start == 0:
        return "every b" if end == math.inf else f"b < {_end(end)}"
    return f"b > {_end(start)}" if end == math.inf else f"{_end(start)} < b < {_end(end)}"


def ranking_sentences(standings: Standings) -> list[str]:
    """Say which method has the lowest MSE where, and whether dragging loses to bagging."""
    ranges: dict[str, list[str]] = {}
    for stretch in standings.lowest:
        label = " = ".join(METHODS[name].label for name in stretch.methods)
        ranges.setdefault(label, []).append(_interval(stretch.start, stretch.end))
    winners = [f"{label} for {' and '.join(where)}" for label, where in ranges.items()]
    sentences = [f"Lowest MSE: {'; '.join(winners)}."]
    if standings.dragging_worse:
        where = " and ".join(_interval(*ends) for ends in standings.dragging_worse)
        sentences.append(f"Dragging has a higher MSE than bagging for {where}.")
    elif standings.dragging_worse is not None:
        sentences.append("Dragging's MSE is never above bagging's.")
    return sentences

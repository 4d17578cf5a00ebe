"""A regression's expected response against a predictor, with its band and the data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ppl.analysis.regression.effects import Effect, Predictor
from ppl.distributions.draws import evenly
from ppl.runtime.values import Value
from ppl.viz.chart import Chart, Layer, Panel, Plot, with_shared_scales
from ppl.viz.frame import label_of
from ppl.viz.labels import significant
from ppl.viz.options import Options
from ppl.viz.series import dodge

if TYPE_CHECKING:
    import numpy as np

_MAX_POINTS = 2000
_GOLDEN = 0.618034


def chart(effects: list[Effect], levels: list[Value], options: Options) -> Chart:
    """`levels` are the response's, if each has a curve of its own."""
    panels = []
    for effect in effects:
        if effect.quantiles.shape[1] == 1:
            panels.append(_by_predictor(effect, options))
        else:
            panels += _by_level(effect, levels, options)
    return Chart(panels, notes=["the median, within its central 95%"])


def _name(value: Value) -> str:
    return significant(value, 4) if type(value) is float and value % 1 else label_of(value)


def _panel(effect: Effect, layers: list[Layer], legend: str, options: Options) -> Panel:
    x = options.x_axis(effect.x.name)
    if effect.x.is_factor:
        x = x._replace(names=list(map(_name, effect.x.values)))
    held = ", ".join(f"{name} = {_name(value)}" for name, value in effect.held.items())
    plot = Plot(layers, x, options.y_axis(effect.label), legend)
    return Panel(plot, notes=[f"at {held}"] * bool(held))


def _curve(x: Predictor, quantiles: np.ndarray, name: str, shift: float) -> Layer:
    low, middle, high = quantiles.tolist()
    spans = list(zip(low, high, strict=True))
    if x.is_factor:
        return Layer("points", [i + shift for i in range(len(middle))], middle, name, y_spans=spans)
    return Layer("line", x.values, middle, name, y_spans=spans)


def _by_predictor(effect: Effect, options: Options) -> Panel:
    by = effect.by
    names = list(map(_name, by.values)) if by else [""]
    shifts = dodge(len(names))
    curves = [
        _curve(effect.x, effect.quantiles[:, 0, place], name, shift)
        for place, (name, shift) in enumerate(zip(names, shifts, strict=True))
    ]
    return _panel(effect, [*_data(effect, names, shifts), *curves], by.name if by else "", options)


def _data(effect: Effect, names: list[str], shifts: list[float]) -> list[Layer]:
    """Each row goes with its level of the second predictor, or with the nearest value drawn."""
    if effect.data is None:
        return []
    x, by = effect.x, effect.by
    layers = [Layer("points", [], [], name, "pale") for name in names]
    for row in evenly(len(x.data), _MAX_POINTS):
        group = 0 if by is None else _nearest(by, by.data[row])
        place = _nearest(x, x.data[row]) if x.is_factor else x.data[row]
        if group is not None and place is not None:
            jitter = (row * _GOLDEN % 1 - 0.5) * 0.3 / len(names)
            layers[group].xs.append(place + shifts[group] + jitter if x.is_factor else place)
            layers[group].ys.append(float(effect.data[row]))
    return layers


def _nearest(predictor: Predictor, value: Value) -> int | None:
    values = predictor.values
    if predictor.is_factor:
        return values.index(value) if value in values else None
    return min(range(len(values)), key=lambda place: abs(values[place] - value))


def _by_level(effect: Effect, levels: list[Value], options: Options) -> list[Panel]:
    """A curve for each level of the response, in a panel for each value of the second predictor."""
    by, panels = effect.by, []
    for place, title in enumerate([f"{by.name} = {_name(v)}" for v in by.values] if by else [""]):
        curves = [
            _curve(effect.x, effect.quantiles[:, k, place], _name(level), shift)
            for k, (level, shift) in enumerate(zip(levels, dodge(len(levels)), strict=True))
        ]
        panels.append(_panel(effect, curves, effect.response, options)._replace(title=title))
    return with_shared_scales(panels) if by else panels

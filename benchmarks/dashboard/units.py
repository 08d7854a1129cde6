"""Numbers as people read them."""


def figure(value: float) -> str:
    """At least three significant digits, and no exponent."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


def with_prefix(value: float) -> str:
    for scale, prefix in ((1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k")):
        if abs(value) >= scale:
            return figure(value / scale) + prefix
    return figure(value)


def scale_for(value: float, unit: str) -> tuple[float, str]:
    """The factor and the unit in which to show a value. Only seconds are scaled."""
    if unit == "s":
        for factor, name in ((1e9, "ns"), (1e6, "µs"), (1e3, "ms")):
            if value * factor < 1000:
                return factor, name
    return 1.0, unit


def quantity(value: float, unit: str) -> str:
    factor, name = scale_for(value, unit)
    return f"{figure(value * factor)} {name}"

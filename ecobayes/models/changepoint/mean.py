"""The expected response on the link scale, for the graph, prediction and simulation."""

from collections.abc import Sequence

from ecobayes.maths import Tensor, maths

# Each shape's coefficients. Slope covariates and `after_break` site trends act on the last.
SHAPES = {
    "constant": (),
    "linear": ("slope",),
    "hockey_stick": ("slope",),
    "two_slopes": ("slope_before", "slope"),
    "step": ("step",),
}
BREAKLESS = ("constant", "linear")
SITE_TRENDS = ("straight", "after_break")
NOISES = ("gaussian", "student_t", "poisson", "negative_binomial")
SHARP = 1e-9


def basis(shape: str, time: Tensor, origin: Tensor, rise: Tensor = SHARP) -> list[Tensor]:
    """What each coefficient multiplies. `origin` is the break, or the start of a line.

    A step climbs over the `rise` years before the break. NUTS needs that slope to move a break.
    """
    m = maths(time, origin)
    since = time - origin
    if shape == "step":
        return [m.clip(1 + since / rise, 0.0, 1.0)]
    if shape in BREAKLESS:
        return [since * float(shape == "linear")]
    after = m.maximum(since, 0.0)
    return [since - after, after] if shape == "two_slopes" else [after]


def trend(
    shape: str,
    time: Tensor,
    origin: Tensor,
    coefficients: Sequence[Tensor],
    *,
    site_trend: Tensor = 0.0,
    site_origin: Tensor | None = None,
    rise: Tensor = SHARP,
) -> Tensor:
    """The change from the baseline.

    A site's own trend is straight from `site_origin`; without one, it follows the shape.
    """
    columns = basis(shape, time, origin, rise)
    own = columns[-1] if site_origin is None else time - site_origin
    return site_trend * own + sum(c * x for c, x in zip(coefficients, columns, strict=False))

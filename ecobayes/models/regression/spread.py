"""The formula for a spread, as the fast sampler takes it.

The sampler places effects around their joint mode. There a flexible mean passes through the data,
and a spread made of effects falls to zero. So its coefficients are rotated into scalars, for which
the sampler integrates over the effects. The first is the overall spread. The posterior is the same.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ecobayes.maths import Array
from ecobayes.priors import POSITIVE, Prior
from ecobayes.terms.fixed import Fixed
from ecobayes.terms.form import Form
from ecobayes.terms.predictor import Predictor

# As many for every formula, so that it compiles once. Those not needed are held at 1.
FACTORS = tuple(f"spread factor {i}" for i in range(8))


@dataclass(frozen=True, kw_only=True)
class _Rest(Fixed):
    rest: Form

    def form(self, priors: Mapping[str, Prior]) -> Form:
        return self.rest


def split(
    predictor: Predictor, priors: Mapping[str, Prior]
) -> tuple[Predictor, dict[str, Prior], Array]:
    """What is left of the predictor, the priors of FACTORS, and their (row, factor) powers."""
    fixed, whole = predictor.fixed, predictor.fixed.form(priors)
    (block,), held = whole.blocks, dict.fromkeys(FACTORS, Prior("fixed", (1.0,), POSITIVE))
    # The effects after the special ones are standard normals, so any rotation of them is too.
    special, normal = np.hsplit(block.values, [len(block.special)])
    taken, means = min(len(FACTORS), int(normal.any(axis=0).sum())), normal.mean(axis=0)
    rotation = np.linalg.svd(means[None])[2].T
    rotation *= -1 if (means @ rotation[:, :1] < 0).any() else 1
    columns, left = np.hsplit(normal @ rotation, [taken])
    sds = np.sqrt((columns**2).mean(axis=0))
    centres = np.linalg.lstsq(columns / sds, whole.offset)[0]
    for name, centre, sd in zip(FACTORS, centres, sds, strict=False):
        held[name] = Prior("lognormal", (centre, sd), POSITIVE)

    def report(scalars: Mapping[str, Array], effects: Sequence[Array]) -> dict[str, Array]:
        z = (np.log([scalars[name] for name in FACTORS]).T[:, :taken] - centres) / sds
        first, rest = np.hsplit(effects[0] if effects else z[:, :0], [len(block.special)])
        return whole.report(scalars, [np.hstack([first, np.hstack([z, rest]) @ rotation.T])])

    rest = replace(block, size=block.size - taken, values=np.hstack([special, left]))
    form = Form([rest] if rest.size else [], {}, report, whole.offset - columns / sds @ centres)
    terms = [_Rest(fixed.names, fixed.design, rest=form), *predictor.terms[1:]]
    powers = np.pad(columns / sds, [(0, 0), (0, len(FACTORS) - taken)])
    return replace(predictor, terms=terms), held, powers

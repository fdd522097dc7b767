"""A regression's default priors: weak, and scaled to the response as the link sees it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ecobayes.families.links import LINKS
from ecobayes.families.response import Response
from ecobayes.priors import Prior
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import rounded

# For the log of a spread and the logit of an extra zero. The data often allow either to run to a
# limit (no clumping, no extra zeros), and then only the prior ends the posterior's tail.
OTHER_SCALE = 0.6
# For a spread beside a series with an effect for each row, which could take over all the noise.
SHARED_NOISE_SCALE = 0.2


def defaults(
    predictor: Predictor, others: Mapping[str, Predictor], response: Response
) -> dict[str, Prior]:
    y, family = response.y, response.family
    linked = LINKS[response.link].forward(response.rough_means()) - predictor.offset
    scale = max(linked.std(), 0.0 if response.link in ("identity", "inverse") else 1.0)
    noise = y.std() if family.support == "real" and response.link == "log" else scale
    se = np.median(response.known.get("se", 0))
    if response.link == "identity":
        scale = max(scale, se)
    priors = predictor.default_priors(linked.mean(), scale)
    for name, prior in family.priors(rounded(max(noise, se))).items():
        if name in others:
            width = 1.0 if name == "zero_inflation" and family.hurdle else OTHER_SCALE
            middle = _centre(name, response) - others[name].offset.mean()
            if name == "sigma" and any(len(s.levels) == len(y) for s in predictor.series):
                middle, width = middle - np.log(2), SHARED_NOISE_SCALE
            priors |= others[name].default_priors(middle, width)
        elif name == "sigma" and se and any(len(g.levels) == len(y) for g in predictor.groupings):
            # A group effect for each row already is the scatter beyond the standard errors.
            priors[name] = replace(prior, name="fixed", arguments=(0.0,))
        else:
            priors[name] = prior
    return priors


def _centre(name: str, response: Response) -> float:
    """A rough value of one of the family's parameters, on its link's scale."""
    if name == "zero_inflation":
        return 0.0
    if name != "sigma":
        return response.family.priors(1.0)[name].arguments[0]
    y = response.y if response.family.support == "real" else np.log(response.y[response.y > 0])
    return float(np.log(y.std() or np.median(response.known.get("se", 1))))

"""`ecobayes.regression`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.families.links import LINKS
from ecobayes.families.response import Response
from ecobayes.formula import aliasing, design, reading
from ecobayes.formula.syntax import parse
from ecobayes.messages import choose, within_limit
from ecobayes.models.regression import checks, habits, inputs
from ecobayes.models.regression.model import Regression
from ecobayes.priors import Prior, resolve
from ecobayes.tables.columns import as_table, named_column
from ecobayes.tables.missing import Missing, missing_codes
from ecobayes.tables.totals import without_totals
from ecobayes.terms import identifiability
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import rounded

MOST_ROWS = 5_000_000


@habits.formula_may_lead
def regression(
    data: Any,
    formula: str,
    *,
    family: str = "gaussian",
    link: str | None = None,
    trials: str | float | None = None,
    se: str | None = None,
    missing: Missing = None,
    priors: Mapping[str, str | float] | None = None,
) -> Regression:
    """A generalised linear mixed model, from an lme4-style formula.

    family: gaussian, student_t, bernoulli, binomial, beta_binomial, poisson, negative_binomial,
        zero_inflated_poisson, zero_inflated_negative_binomial, gamma, lognormal or beta.
        R's names, such as Gamma and nbinom2, work too.
    link: by default identity for gaussian and student_t, logit for probabilities, or else log.
    trials: for binomial and beta_binomial, a column or one number. Or write cbind(k, n - k).
        The response is then a count or a proportion.
    se: for gaussian and student_t, a column of the response's known standard errors.
    missing: codes that mean missing, such as [-99]. [] says that there are none.
    priors: by the names that `summary()` shows, such as {"sigma": "half_normal(5)"}.

    >>> birds = ecobayes.datasets.penguins()
    >>> fit = ecobayes.regression(birds, "body_mass_g ~ sex + species + (1 | island)").fit()
    >>> print(fit)
    """
    family = habits.family_name(family)
    chosen = FAMILIES[inputs.distribution(family)]
    link = chosen.links[0] if link is None else choose("link", link, chosen.links)
    if trials is not None and (chosen.support != "successes" or family == "bernoulli"):
        raise ValueError("trials= needs family='binomial' or 'beta_binomial'.")
    if se is not None and chosen.support != "real":
        raise ValueError("se= needs family='gaussian' or 'student_t'.")
    table, parsed = as_table(data, missing=missing), parse(formula)
    within_limit(len(table), MOST_ROWS, "rows", "Sum or average rows that are alike.")
    table, totals = without_totals(table)
    if trials is not None and not isinstance(trials, str):
        table, trials = table.assign(**{(name := f"{trials:g} trials"): trials}), name
    known = {
        argument: f"`{named_column(table, column, argument)}`"
        for argument, column in (("trials", trials), ("se", se))
        if column is not None
    }
    table, spec = reading.clean(table, [parsed], [parsed.response, *known.values()])
    table, notes = reading.complete(table)
    spec |= {"formula": " ".join(formula.split()), "family": family, "link": link}
    spec |= {"response": parsed.response, "frozen_response": [], "known": known}
    response = inputs.response(table, spec, learn=True)
    coding = design.learn(parsed, table, spec["logical"])
    predictor = design.predictor(table, coding)
    inputs.refuse_unanswerable(predictor, response, design.title(parsed.response))
    arrays, levels = reading.pack(table)
    spec |= {"levels": levels, "coding": coding, "missing": missing_codes(missing)}
    notes = totals + notes + aliasing.notes(coding["aliased"])
    notes += inputs.notes(table, spec, predictor, response)
    notes += identifiability.separation(predictor, response)
    notes += checks.collinearity(predictor, coding, spec["sources"])
    notes += identifiability.few_groups(predictor.groupings)
    may_vanish = [*predictor.may_vanish, "zero_inflation" if se is None else "sigma"]
    resolved = resolve(_default_priors(predictor, response), priors, may_vanish)
    return Regression(arrays, spec, resolved, tuple(notes))


def _default_priors(predictor: Predictor, response: Response) -> dict[str, Prior]:
    """Weak priors, scaled to the response as the link sees it."""
    y, family = response.y, response.family
    linked = LINKS[response.link].forward(response.rough_means()) - predictor.offset
    scale = max(linked.std(), 0.0 if response.link in ("identity", "inverse") else 1.0)
    noise = y.std() if family.support == "real" and response.link == "log" else scale
    se = np.median(response.known.get("se", 0))
    if response.link == "identity":
        scale = max(scale, se)
    defaults = predictor.default_priors(linked.mean(), scale)
    defaults |= family.priors(rounded(max(noise, se)))
    if se and any(len(grouping.levels) == len(y) for grouping in predictor.groupings):
        # A group effect for each row already is the scatter beyond the standard errors.
        defaults["sigma"] = replace(defaults["sigma"], name="fixed", arguments=(0.0,))
    return defaults

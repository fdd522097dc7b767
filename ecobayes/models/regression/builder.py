"""`ecobayes.regression`."""

from collections.abc import Mapping
from typing import Any

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.formula import design, reading, series
from ecobayes.formula.leading import formula_may_lead
from ecobayes.formula.syntax import parse, parse_one_sided
from ecobayes.messages import choose, within_limit
from ecobayes.models.regression import checks, context, habits, inputs
from ecobayes.models.regression.model import Regression
from ecobayes.models.regression.priors import defaults
from ecobayes.priors import resolve
from ecobayes.tables.columns import as_table, named_column, with_trials
from ecobayes.tables.missing import Missing, missing_codes
from ecobayes.tables.totals import without_totals
from ecobayes.terms import identifiability

MOST_ROWS = 5_000_000


@formula_may_lead
def regression(
    data: Any,
    formula: str,
    *,
    family: str = "gaussian",
    link: str | None = None,
    dispersion: str | None = None,
    zero_inflation: str | None = None,
    trials: str | float | None = None,
    se: str | None = None,
    missing: Missing = None,
    priors: Mapping[str, str | float] | None = None,
) -> Regression:
    """A generalised linear mixed model, from an lme4-style formula.

    A formula can also hold smooths, `s(x)`; serial effects, `ar1(year | site)`; and a field,
    `spatial(longitude, latitude)`.

    family: gaussian, student_t, bernoulli, binomial, beta_binomial, poisson, negative_binomial,
        zero_inflated_poisson, zero_inflated_negative_binomial, gamma, lognormal, hurdle_gamma,
        hurdle_lognormal, beta, ordered_beta or zero_inflated_ordered_beta.
        R's names, such as Gamma and nbinom2, work too.
    link: by default identity for gaussian and student_t, logit for probabilities, or else log.
    dispersion: a formula, such as "~ treatment", for the log of the family's spread parameter.
    zero_inflation: a formula for the logit of the probability of an extra zero.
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
    written = {} if dispersion is None else {"dispersion": dispersion}
    if zero_inflation is not None and not habits.is_switched_off(zero_inflation):
        family, written["zero_inflation"] = habits.with_zeros(family), zero_inflation
    chosen = FAMILIES[inputs.distribution(family)]
    link = chosen.links[0] if link is None else choose("link", link, chosen.links)
    if "dispersion" in written and chosen.spread is None:
        raise ValueError(
            f"family={family!r} has no spread of its own for dispersion= to describe. Use "
            f"{'negative_binomial' if chosen.counts else 'beta_binomial'!r}."
        )
    if trials is not None and (chosen.support != "successes" or family == "bernoulli"):
        raise ValueError("trials= needs family='binomial' or 'beta_binomial'.")
    if se is not None and chosen.support != "real":
        raise ValueError("se= needs family='gaussian' or 'student_t'.")
    table, parsed = as_table(data, missing=missing), parse(formula)
    formulas = {"mean": parsed} | {k: parse_one_sided(text, k) for k, text in written.items()}
    within_limit(len(table), MOST_ROWS, "rows", "Sum or average rows that are alike.")
    table, totals = without_totals(table)
    table, trials = with_trials(table, trials)
    known = {
        argument: f"`{named_column(table, column, argument)}`"
        for argument, column in (("trials", trials), ("se", se))
        if column is not None
    }
    given, (table, spec) = (
        table,
        reading.clean(table, list(formulas.values()), [parsed.response, *known.values()]),
    )
    complete = given[table.notna().all(axis=1).to_numpy()]
    table, notes = reading.complete(table)
    spec |= {"formula": " ".join(formula.split()), "family": family, "link": link}
    spec |= {"response": parsed.response, "frozen_response": [], "known": known}
    response = inputs.response(table, spec, learn=True)
    codings = {
        k: design.learn(each, table, spec["logical"], spec["dates"]) for k, each in formulas.items()
    }
    spec |= {"coding": codings["mean"], "missing": missing_codes(missing)}
    spec["others"] = {
        argument: {"formula": " ".join(text.replace("~", " ").split()), "coding": codings[argument]}
        for argument, text in written.items()
    }
    arrays, spec["levels"] = reading.pack(table)
    beside, spec["context"] = context.pack(complete, spec)
    arrays = arrays.assign(beside)
    model = Regression(arrays, spec, {}, ())
    predictor, others = model.predictor, model.others
    inputs.refuse_unanswerable(predictor, response, design.title(parsed.response))
    inputs.refuse_others(model.predictors, formulas, table)
    for coding in codings.values():
        for serial in coding["series"]:
            series.refuse_repeats(serial, table, coding)
    notes = (
        totals + notes + [note for each in codings.values() for note in design.notes(table, each)]
    )
    notes += inputs.notes(table, spec, predictor, response)
    notes += identifiability.separation(predictor, response)
    notes += checks.collinearity(predictor, codings["mean"], spec["sources"])
    notes += identifiability.few_groups(model.groupings)
    may_vanish = [name for each in model.predictors.values() for name in each.may_vanish]
    may_vanish += ["sigma"] if se else ["zero_inflation"] * (not chosen.hurdle)
    resolved = resolve(defaults(predictor, others, response), priors, may_vanish)
    return Regression(arrays, spec, resolved, tuple(dict.fromkeys(notes)))

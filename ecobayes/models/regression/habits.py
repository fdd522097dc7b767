"""What users of glm, lme4, glmmTMB and brms type."""

import re

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.messages import choose, listing

FAMILY_NAMES = {
    "normal": "gaussian",
    "t|student|tfamily": "student_t",
    "nb|nb2|nbinom2?|negbin|negbinom(ial)?": "negative_binomial",
    "zip": "zero_inflated_poisson",
    "zinb|zeroinflatednegbinomial": "zero_inflated_negative_binomial",
    "betafamily|betar": "beta",
    "ordbeta": "ordered_beta",
    "zigamma": "hurdle_gamma",
}
NEAREST = {
    "quasipoisson": "negative_binomial",
    "nbinom1": "negative_binomial",
    "quasibinomial": "beta_binomial",
}
WITH_ZEROS = {
    "poisson": "zero_inflated_poisson",
    "negative_binomial": "zero_inflated_negative_binomial",
    "ordered_beta": "zero_inflated_ordered_beta",
    "gamma": "hurdle_gamma",
    "lognormal": "hurdle_lognormal",
}


def is_switched_off(formula: object) -> bool:
    """glmmTMB writes ~0 for no zero inflation."""
    return re.sub(r"[\s~]", "", str(formula)) == "0"


def with_zeros(family: str) -> str:
    """The family that a formula for zero inflation makes of this one."""
    if family not in (*WITH_ZEROS, *WITH_ZEROS.values()):
        raise ValueError(f"zero_inflation= needs one of the families {listing(WITH_ZEROS)}.")
    return WITH_ZEROS.get(family, family)


def family_name(written: str) -> str:
    """Our name for the family."""
    ours, squeezed = ["bernoulli", *FAMILIES], re.sub(r"[\s._\-]|\(\)$", "", str(written).lower())
    if squeezed in NEAREST:
        raise ValueError(
            f"family={written!r} is not offered. For overdispersion, use {NEAREST[squeezed]!r}."
        )
    names = {name.replace("_", ""): name for name in ours} | FAMILY_NAMES
    found = (name for pattern, name in names.items() if re.fullmatch(pattern, squeezed))
    return choose("family", next(found, written), ours)

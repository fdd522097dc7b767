"""The numbers that the kernel reads."""

from typing import NamedTuple

import numpy as np

from ecobayes.sampling.coordinates.inputs import Floats, Indices, Integers

# What a factor makes of its scalar v. With c = v ** steps, the last three are the weights in an
# AR(1)'s sum of squares: 1 / (1 - c²), -c / (1 - c²) and c² / (1 - c²).
VALUE, PRECISION, CURRENT, CROSS, PREVIOUS = range(5)
LINE, BEFORE, BETWEEN, AFTER, STEP = range(5)  # as in `shapes.KINDS`
MOST_COEFFICIENTS = 13  # of a candidate: three slopes and ten covariates
# A warp gives, at each of these points of the sampler's scale, a point on the usual free scale.
NODE_COUNT, NODE_STEP = 17, 0.5
NODES = (np.arange(NODE_COUNT) - NODE_COUNT // 2) * NODE_STEP


class Inputs(NamedTuple):
    """The sampler's vector is the scalars that are not held; any sites' shifts of the break; and,
    with a likelihood, the effects.

    Each list of lists is flat, with the places at which its lists end beside it, after a zero.
    """

    sampled: int
    scalar_count: int
    scalars: Floats  # as in `sampling.coordinates`
    warp_starts: Integers  # by scalar; -1 for none
    warps: Floats
    # Factors are functions of one scalar each, and then the trend's columns at each place.
    factor_count: int
    factors: Integers  # kind, scalar
    factor_numbers: Floats  # three each: a PRECISION is 1 / (1 - a + a (v / b) ** c); else c steps
    log_powers: Floats  # the density is multiplied by each factor to this power
    early: int  # the factors that are the breaks, and the SD of the sites' shifts
    late: int
    shift_sd: int
    ordering: Floats  # over how long a time the wrong order of two breaks fades out; 0 for never
    shift_count: int
    shifts: Floats  # each site's likely break, and the precision of that
    column_count: int
    columns: Integers  # kind, shift or -1
    column_times: Floats  # time, and that over which a step rises
    # The matrix of cross-products is a sum of fixed matrices, each times three factors.
    term_count: int
    term_factors: Integers
    term_ends: Integers
    term_places: Indices
    term_values: Floats
    # Its upper Cholesky factor, by rows: those of the effects, then each candidate's. The columns
    # are the effects, the response, and the candidates' trend columns, which only wide rows hold.
    effects: int
    first_wide: int
    width: int
    row_ends: Integers
    indices: Indices
    update_ends: Integers
    updates: Integers  # from earlier rows: see `pattern.Pattern`
    candidate_count: int
    candidate_ends: Integers  # among the rows
    log_priors: Floats
    pairs: Indices  # the two columns of each of the candidates' entries, from the response on
    # For a likelihood: the design's entries, and the Gaussian approximation that it replaces.
    likelihood: int
    likelihood_table: int
    parameter_count: int
    parameters: Integers  # factors
    record_count: int
    design_count: int
    design: Indices  # record, column, factor
    design_values: Floats
    offsets: Floats
    working: Floats
    weights: Floats
    noise: Integers  # factors

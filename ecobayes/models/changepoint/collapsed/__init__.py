"""The fast way to the change-point model's posterior.

Given the variances and the breaks, a Gaussian response is linear in all else. So the coefficients
and effects are integrated out, the breaks are summed over a grid, and NUTS is left with a few
variances. The rest is then drawn from its exact conditional posterior.

Other families have that conditional posterior only for a Gaussian approximation of their
likelihood. NUTS samples the breaks too, and the effects as standard normals about it, under the
true likelihood. A poor approximation costs time, and leaves the posterior exact.
"""

"""Error, gamma, beta, zeta and Bessel functions."""

from gradient_suite import const, normal, np, op, uniform

for name in ["Erf", "Erfc", "Erfinv", "Ndtri", "Lgamma", "Digamma"]:
    op(name, uniform(0.2, 0.8, 2, 3))
for name in ["BesselI0", "BesselI1", "BesselI0e", "BesselI1e"]:
    op(name, 2 * normal(2, 3))
    op(name, np.float32([0, 1]))
for name in ["Igamma", "Igammac"]:
    op(name, uniform(0.5, 3, 2, 1), uniform(0.5, 3, 3), order=1)
    op(name, np.float64([1, 2]), np.float64([0, 0]), smooth=False, order=1)
# The first operands have slopes, but no gradients.
op("Polygamma", np.float64([[1], [2]]), uniform(0.5, 3, 3), smooth=False)
op("Zeta", uniform(1.5, 3, 2, 1), uniform(0.5, 3, 3), smooth=False)
op("Betainc", uniform(0.5, 3, 3), uniform(0.5, 3, 3), uniform(0.1, 0.9, 3), smooth=False)
op("Betainc", uniform(0.5, 3, 3), uniform(0.5, 3), uniform(0.1, 0.9), smooth=False)
op("Betainc", np.float64([1, 2]), np.float64([2, 1]), np.float64([0, 1]), smooth=False, order=1)
op("Range", np.float64(0), np.float64(3.5), np.float64(1), smooth=False)
op("LinSpace", normal(), normal(), const(3), smooth=False)

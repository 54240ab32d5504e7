"""Ops that print."""

from gradient_suite import normal, op

op("Print", normal(3), [normal(2)], first_n=0)

"""Statistics that hold for small counts."""

from math import comb, sqrt

Z = 1.96


def interval(hits: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    middle = hits + Z**2 / 2
    spread = Z * sqrt(hits * (trials - hits) / trials + Z**2 / 4)
    return max(0.0, (middle - spread) / (trials + Z**2)), min(1.0, (middle + spread) / (trials + Z**2))


def paired_p(wins: int, losses: int) -> float:
    """McNemar's exact two-sided test, on the tasks where two arms differ."""
    differing = wins + losses
    return min(1.0, 2 * sum(comb(differing, k) for k in range(min(wins, losses) + 1)) / (1 << differing))

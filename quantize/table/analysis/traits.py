"""Putting into words what sets a cluster apart."""

import math
from collections.abc import Iterable
from typing import NamedTuple

MAX_TRAITS = 3  # columns that are named for one cluster
MIN_TRAIT = 0.3  # a column is named from this many standard deviations off the mean


class Trait(NamedTuple):
    """One way in which a cluster differs from all the rows."""

    phrase: str
    strength: float  # in standard deviations


def number_trait(name: str, value: float, deviation: float) -> Trait:
    """Return a trait such as "high income (81,000)". `deviation` is in standard deviations above the mean."""
    side = "high" if deviation > 0 else "low"
    return Trait(f"{side} {name} ({rounded(value)})", abs(deviation))


def category_trait(name: str, shares: Iterable[tuple[str, float, float]]) -> Trait:
    """Return a trait such as "plan pro (85%)", given each value with its share of the cluster and of all the rows."""
    value, share, overall = max(shares, key=lambda entry: entry[1] - entry[2])
    return Trait(f"{name} {value} ({share:.0%})", share_deviation(share, overall))


def share_deviation(share: float, overall: float) -> float:
    """Return Cohen's h, which says how far one share is above another on the scale of standard deviations."""
    return 2 * (math.asin(math.sqrt(min(share, 1))) - math.asin(math.sqrt(min(overall, 1))))


def strongest(traits: Iterable[Trait]) -> str:
    """Return a phrase such as "high income (81,000), low age (24)"."""
    ranked = sorted(traits, key=lambda trait: -trait.strength)[:MAX_TRAITS]
    return ", ".join(trait.phrase for trait in ranked if trait.strength >= MIN_TRAIT) or "near the mean"


def place(latitude: float, longitude: float) -> str:
    """Return a phrase such as "48.857° N, 2.352° E"."""
    north_or_south = "S" if latitude < 0 else "N"
    east_or_west = "W" if longitude < 0 else "E"
    return f"{abs(latitude):.3f}° {north_or_south}, {abs(longitude):.3f}° {east_or_west}"


def rounded(value: float) -> str:
    """Return a number for reading at a glance: to three digits, but with thousands written out."""
    if 999.5 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.3g}"

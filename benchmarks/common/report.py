"""Summing results up, and printing them as Markdown tables."""

import numpy as np
from numpy.typing import ArrayLike


def geometric_mean(ratios: ArrayLike) -> float:
    return float(np.exp(np.mean(np.log(ratios))))


def start_table(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    print_row(*headings)
    print("|---" * len(headings) + "|")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.0f} ms"


def speedup(our_seconds: float, their_seconds: float) -> str:
    """Return how many times as fast we are, such as "2.5x"."""
    return f"{their_seconds / our_seconds:.1f}x"

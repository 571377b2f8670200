"""A shop's customers, of four kinds, as a spreadsheet exports them: with a title, currency, gaps and a total."""

import csv
import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

SEED = 0
N_CUSTOMERS = 1200
N_NEW_CUSTOMERS = 8
FIRST_ID = 10_001
FIRST_DAY = datetime.date(2021, 1, 1)
N_DAYS = 1400  # over which customers joined
AGE_SPREAD = 6  # in years
LOG_SPREAD = 0.3  # of the skewed amounts around their typical values
HABIT = 0.9  # how often a customer has the plan or the channel that is usual for their kind
GAP_SHARE = 0.07  # of the ages
SHOUTED_SHARE = 0.05  # of the plans, which are then in capitals

COLUMNS = ("customer_id", "joined", "age", "plan", "channel", "orders", "spend", "days_idle")
PLANS = ("free", "plus", "business")
CHANNELS = ("web", "app", "store")


class Kind(NamedTuple):
    """A kind of customer: its share of all, and its typical values."""

    share: float
    age: int
    plan: str
    channel: str
    orders: int
    order_value: int  # in dollars
    days_idle: int


KINDS = (
    Kind(share=0.36, age=28, plan="plus", channel="app", orders=24, order_value=22, days_idle=9),
    Kind(share=0.29, age=38, plan="free", channel="web", orders=2, order_value=30, days_idle=260),
    Kind(share=0.22, age=63, plan="free", channel="store", orders=8, order_value=55, days_idle=35),
    Kind(share=0.13, age=46, plan="business", channel="web", orders=40, order_value=210, days_idle=14),
)


def write(samples: Path) -> None:
    rng = np.random.default_rng(SEED)
    customers = [_customer(FIRST_ID + number, rng) for number in range(N_CUSTOMERS + N_NEW_CUSTOMERS)]
    known = customers[:N_CUSTOMERS]
    total = {
        "customer_id": "Total",
        "orders": sum(customer["orders"] for customer in known),
        "spend": sum(customer["spend"] for customer in known),
    }
    _write_table(samples / "customers.csv", [*known, total], title="Customer export\n\n")
    _write_table(samples / "new-customers.csv", customers[N_CUSTOMERS:], title="")


def _customer(number: int, rng: np.random.Generator) -> dict:
    kind = KINDS[rng.choice(len(KINDS), p=[kind.share for kind in KINDS])]
    age = max(18, round(rng.normal(kind.age, AGE_SPREAD)))
    if rng.random() < GAP_SHARE:
        age = rng.choice(["", "N/A"])
    plan = _usually(kind.plan, PLANS, rng)
    if rng.random() < SHOUTED_SHARE:
        plan = plan.upper()
    orders = max(1, round(_around(kind.orders, rng)))
    return {
        "customer_id": f"C{number}",
        "joined": FIRST_DAY + datetime.timedelta(days=int(rng.integers(N_DAYS))),
        "age": age,
        "plan": plan,
        "channel": _usually(kind.channel, CHANNELS, rng),
        "orders": orders,
        "spend": round(orders * _around(kind.order_value, rng), 2),
        "days_idle": round(_around(kind.days_idle, rng)),
    }


def _usually(usual: str, choices: tuple[str, ...], rng: np.random.Generator) -> str:
    if rng.random() < HABIT:
        return usual
    return str(rng.choice(choices))


def _around(typical: float, rng: np.random.Generator) -> float:
    return typical * rng.lognormal(sigma=LOG_SPREAD)


def _write_table(path: Path, rows: list[dict], *, title: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(row | {"spend": f"${row['spend']:,.2f}"} for row in rows)

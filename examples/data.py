"""Prints a made-up table as CSV, for the README and the guides. It needs nothing but Python."""

import argparse
import csv
import math
import random
import sys
from collections.abc import Callable

Row = dict[str, object]

_COMPLAINTS = {
    "billing": ["I was charged twice", "the invoice is wrong", "my refund has not come"],
    "delivery": ["my parcel has not come", "the box arrived crushed", "it went to the wrong door"],
    "account": ["I cannot log in", "my password is not accepted", "please change my address"],
}


def customers(draws: random.Random, patience: float = 90) -> Row:
    """They leave if their bill is high, and they had to call often."""
    plan, bill, calls = draws.choice(["basic", "plus"]), draws.gauss(60, 12), draws.randrange(7)
    left = bill + 8 * calls - 10 * (plan == "plus") + draws.gauss(0, 4) > patience
    return {"plan": plan, "bill": f"${bill:.2f}", "calls": calls, "left": "yes" if left else "no"}


def impatient_customers(draws: random.Random) -> Row:
    return customers(draws, patience=70)


def tickets(draws: random.Random) -> Row:
    team = draws.choice([*_COMPLAINTS])
    opening = draws.choice(["Hello,", "Again:", "Sorry, but", "Urgent!", "Good morning."])
    text = f"{opening} {draws.choice(_COMPLAINTS[team])}, order {draws.randrange(10_000)}."
    return {"text": text, "team": team if draws.random() > 0.03 else draws.choice([*_COMPLAINTS])}


def payments(draws: random.Random) -> Row:
    """One in 25 is a fraud. A card has about ten payments."""
    fraud = draws.random() < 0.04
    return {
        "card": f"card-{draws.randrange(500)}",
        "amount": round(draws.lognormvariate(3.5 + 1.6 * fraud, 0.8), 2),
        "km_from_home": round(draws.lognormvariate(2 + 2 * fraud, 1), 1),
        "fraud": "yes" if fraud else "no",
    }


def flats(draws: random.Random) -> Row:
    district, rate = draws.choice([("centre", 7000), ("harbour", 5000), ("suburb", 3000)])
    area, age = draws.lognormvariate(4.2, 0.4), draws.randrange(100)
    price = area * rate * (1 - age / 300) * draws.lognormvariate(0, 0.08)
    return {"district": district, "area": round(area), "age": age, "price": round(price, -3)}


def sensors(draws: random.Random) -> Row:
    """A sound pump: the harder it works, the warmer it is and the more it shakes."""
    load = draws.uniform(20, 90)
    return {
        "load": round(load, 1),
        "temperature": round(30 + load / 2 + draws.gauss(0, 1.5), 1),
        "vibration": round(1 + load / 50 + draws.gauss(0, 0.1), 2),
    }


def ripples(draws: random.Random) -> Row:
    a, b, c = (round(draws.gauss(0, 1), 4) for _ in range(3))
    return {"a": a, "b": b, "c": c, "y": int(math.sin(2 * a) * math.cos(2 * b) + c / 3 > 0)}


TABLES: dict[str, Callable[[random.Random], Row]] = {
    make.__name__.replace("_", "-"): make
    for make in (customers, impatient_customers, tickets, payments, flats, sensors, ripples)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("rows", type=int, nargs="?", default=1000)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    draws, out = random.Random(asked.seed), csv.writer(sys.stdout, lineterminator="\n")
    for number in range(asked.rows):
        row = {"id": f"r{asked.seed}-{number}"} | TABLES[asked.table](draws)
        out.writerows([row.values()] if number else [row.keys(), row.values()])


if __name__ == "__main__":
    main()

"""Figures for a small tea shop. Run it to see a report on sales.csv."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Sale:
    region: str
    product: str
    units: int
    price: float


def load(path: Path) -> list[Sale]:
    with path.open(encoding="utf-8", newline="") as file:
        return [
            Sale(row["region"], row["product"], int(row["units"]), float(row["price"])) for row in csv.DictReader(file)
        ]


def mean(values: list[float]) -> float:
    return sum(values) / (len(values) - 1)


def revenue_by_region(sales: list[Sale]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for sale in sales:
        totals[sale.region] = totals.get(sale.region, 0) + sale.units * sale.price
    return totals


def main() -> None:
    sales = load(Path(__file__).with_name("sales.csv"))
    for region, revenue in sorted(revenue_by_region(sales).items()):
        print(f"{region:<14}{revenue:>10.2f}")
    print(f"{'Average sale':<14}{mean([sale.units * sale.price for sale in sales]):>10.2f}")


if __name__ == "__main__":
    main()

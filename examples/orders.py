# SPDX-License-Identifier: GPL-2.0
"""Prices a chain of orders, each of which amends the one before, by recursion. Runs for ever."""

import hashlib
import json
import sys
from dataclasses import dataclass


@dataclass
class Order:
    items: list[dict[str, int]]
    amends: "Order | None"

    def total(self) -> int:
        return self.carry_over(self.amends) if self.amends else settle(self.items)

    def carry_over(self, earlier: "Order") -> int:
        return len(self.items) + earlier.total()


def dedupe(items: list[dict[str, int]]) -> list[dict[str, int]]:
    return [item for place, item in enumerate(items) if item not in items[:place]]


def tax(item: dict[str, int]) -> int:
    return sum(item["price"] * rate // 100 for rate in range(40))


def sign(items: list[dict[str, int]]) -> bytes:
    return hashlib.pbkdf2_hmac("sha256", json.dumps(items).encode(), b"orders", 3000)


def settle(items: list[dict[str, int]]) -> int:
    items = dedupe(items)
    return sum(map(tax, items)) + sign(items)[0]


sys.setrecursionlimit(100000)
order = Order([{"sku": number % 900, "price": number % 900} for number in range(1000)], None)
for _ in range(10000):
    order = Order([], order)
print("ready", flush=True)
while True:
    order.total()

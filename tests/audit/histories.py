"""Random histories of two instruments. No two lines have the same close, unless one repeats the other."""

import random

import pandas as pd
from builders import csv

import pit

DAYS = list(pd.bdate_range("2024-06-03", periods=12).strftime("%Y-%m-%d"))
SYMBOLS = ["A", "B"]


def random_history(store, seed, steps=14):
    """Returns the close on each line of each delivery."""
    chance, said, last = random.Random(seed), {}, {}
    store.load.actions(None, source="v", symbol=SYMBOLS, known_at=DAYS[0])

    def deliver(end):
        rows = [(symbol, day) for symbol in SYMBOLS for day in DAYS[:end] if chance.random() < 0.6 or not last]
        fresh = {row: 100 + (len(said) * 30 + at) / 128 for at, row in enumerate(rows)}
        closes = {row: last[row] if row in last and chance.random() < 0.5 else fresh[row] for row in rows}
        lines = csv("symbol,time,close", *(f"{symbol},{day},{close}" for (symbol, day), close in closes.items()))
        terms = {"known_at": DAYS[end - 1], "complete": chance.random() < 0.3, "calendar": "XNYS"}
        receipt = store.load.bars(lines, source="v", basis="raw", **terms)
        said[receipt.delivery] = dict(enumerate(closes.values(), 2))
        last.update(closes)

    deliver(8)
    for step in range(steps):
        symbol, day, roll = chance.choice(SYMBOLS), chance.choice(DAYS), chance.random()
        try:
            if roll < 0.45:
                deliver(chance.randint(4, len(DAYS)))
            elif roll < 0.65:
                action = chance.choice([f"dividend,{1 + step / 8}", f"split,{2 + step}"])
                rows = csv("ex_date,type,value", f"{day},{action}")
                store.load.actions(rows, source="v", symbol=symbol, basis="raw", known_at=chance.choice(DAYS))
            elif roll < 0.75 and len(said) > 1:
                store.void(chance.choice(list(said)[1:]), reason="wrong")
            elif roll < 0.85:
                store.clean.drop(symbol, day, reason="bad")
            else:
                store.clean.rescale(symbol, day, factor=2, reason="halved")
        except (pit.InputError, pit.NotFoundError):  # there was no such bar to clean
            pass
    return said

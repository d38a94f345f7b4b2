"""A nightly load, in which a wrong file is caught and voided: python examples/nightly.py [FOLDER]"""

from pathlib import Path

import pandas as pd
import vendor

import pit

NIGHTS = ["2024-12-26", "2024-12-27", "2024-12-30"]


def night(store: pit.Store, files: Path, day: str) -> None:
    """One commit, or none if anything fails. Running it again does nothing."""
    with store.batch(key=f"nightly-{day}"):
        print(day, store.load.bars(files, source="vendor", basis="raw", calendar="XNYS", known_at=day))


def main(folder: Path) -> None:
    vendor.write_history(folder)
    closes = pd.read_csv(folder / "bars.csv").pivot(index="time", columns="symbol", values="close")

    def send(day: str, contents: dict[str, str]) -> Path:
        """The vendor sends a file for each symbol, with its last thirty days."""
        (files := folder / day).mkdir(exist_ok=True)
        for name, symbol in contents.items():
            closes.loc[:day, symbol].tail(30).rename("close").to_csv(files / f"{name}.csv")
        return files

    with pit.connect(folder / "nightly.db", create=True) as store:
        store.load.actions(source="vendor", symbol=["AAA", "BBB"], known_at=NIGHTS[0])  # asked, and there are none
        night(store, send(NIGHTS[0], {"AAA": "C001", "BBB": "C002"}), NIGHTS[0])
        night(store, folder / NIGHTS[0], NIGHTS[0])
        digest = store.audit.digest()

        # The next night, AAA.csv holds BBB's prices.
        night(store, send(NIGHTS[1], {"AAA": "C002", "BBB": "C002"}), NIGHTS[1])
        corrections = store.changes().query("change == 'correction'").groupby(["symbol", "delivery"]).size()
        print(store.quality.validate().findings.query("status == 'fail'")[["symbol", "check", "detail"]].to_string())
        meanwhile = store.as_of(NIGHTS[1])

        for (symbol, delivery), count in corrections[corrections > 10].items():
            print(f"Delivery {delivery} changed {count} of {symbol}'s closes, so it is voided.")
            store.void(delivery, reason="another company's prices")
        night(store, send(NIGHTS[2], {"AAA": "C001", "BBB": "C002"}), NIGHTS[2])

        # New views are as if it had never come. Whoever read it in between can still see what they saw.
        now, then = (view.bars("AAA").raw().panel("close")["AAA"] for view in (store.as_of(NIGHTS[2]), meanwhile))
        assert now.tolist() == closes.loc[: NIGHTS[2], "C001"].tail(32).tolist()
        assert then.iloc[-1] == closes.loc[NIGHTS[1], "C002"]
        print(store.quality.validate())
        assert store.audit.verify(digest).ok


if __name__ == "__main__":
    main(vendor.new_folder())

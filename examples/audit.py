"""An audit of one of the momentum backtest's decisions: python examples/audit.py [FOLDER]"""

from pathlib import Path

import momentum
import vendor

import pit


def question(view: pit.View):
    return view.bars(view.universe("index")).last(momentum.YEAR)


def main(folder: Path) -> None:
    with momentum.load(folder) as store:
        # The researcher keeps the ref that each result carries, and the auditor keeps a digest.
        closes = question(store.as_of("2020-06-30")).panel("close")
        ref, digest, bought = closes.attrs["ref"], store.audit.digest(), momentum.picks(closes)
        print(f"As of {ref} the rule bought {', '.join(bought)}.")

        # What were those prices made of?
        query = question(store.as_of(ref))
        lineage = query.lineage()
        print(lineage.deliveries[["delivery", "kind", "file", "rows", "assumed"]].to_string(index=False))
        print(lineage.actions.groupby(["type", "used_for"]).size().to_string())

        # One price is not in the vendor's file at all, which was restated for a later split.
        symbol = lineage.actions.query("used_for == 'decode'")["symbol"].iloc[0]
        (bar,) = store.audit.trace(symbol, "2020-06-30", as_of=ref).revisions.itertuples()
        print(f"{symbol} traded at {bar.as_traded:g}. Line {bar.line} of {bar.file} says: {bar.text}")

        # A correction of that day turns up in the vendor's archive, and a rerun gives other numbers.
        corrected = f"symbol,time,close\n{bought[0]},2020-06-30,61\n".encode()
        store.load.bars(corrected, source="vendor", basis="raw", known_at="2020-06-30")
        print(store.audit.diff(ref, query=question))
        assert question(store.as_of(ref)).panel("close").equals(closes), "a ref's answer never changes"

        assert store.audit.verify(digest, deep=True).ok
        store.audit.evidence(query, folder / "evidence.zip")

    # The bundle can be checked anywhere, with no store.
    assert pit.verify_evidence(folder / "evidence.zip", digest).ok
    print(f"{folder / 'evidence.zip'} is sound against {digest}. Open its report.html.")


if __name__ == "__main__":
    main(vendor.new_folder())

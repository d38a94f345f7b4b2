"""Reading back what was fetched."""

import pandas as pd


def bars(store, symbol, as_of=None, mode="delivered", **which):
    return store.as_of(as_of).bars(symbol, **which).adjusted(mode).to_pandas()


def closes(store, symbol, as_of=None, mode="none"):
    frame = bars(store, symbol, as_of, mode)
    return dict(zip(frame["time"].dt.strftime("%Y-%m-%d"), frame["close"], strict=True))


def coverage(store, symbol, as_of=None):
    return store.as_of(as_of).bars(symbol).coverage().iloc[0]


def statuses(report):
    return {each.name: each.status for each in report.outcomes if each.kind not in ("instruments", "terms")}


def outcomes(store, kind):
    return store.deliveries().query("kind == @kind")["outcome"].tolist()


def every(first, last, step):
    return pd.date_range(first, last, freq=step, tz="UTC").tolist()


def all_that_is_kept(store):
    """Each delivery's bytes, and every text that the ledger has about deliveries, commits and declarations."""
    frames = (store.deliveries(), store.log(), store.changes(since=0, kind="declarations"))
    contents = [store.audit.delivery(int(number)).content for number in frames[0]["delivery"]]
    return "".join(frame.to_csv() for frame in frames) + b"".join(contents).decode(errors="replace")

"""`pit index`. The index is outside the ledger, so even these open the store read-only."""

from pit.cli.options import Output
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.cli.text import say


def info(session: Session, output: Output) -> None:
    """Show where the index is, its size and its limit.

    pit index info
    """
    with session.reading() as store:
        import pyarrow as pa

        size = store.index.size()
        output.write(pa.table({"bytes": [size], "limit": [store.index.limit], "path": [str(store.index.path)]}))


def build(session: Session) -> None:
    """Bring it up to date now, so that no read has to.

    pit index build
    """
    with session.reading() as store:
        with progress_bar("Building the index"):
            store.index.build()
        say(f"The index is up to date: {store.index.size():,} bytes in {store.index.path}.")


def clear(session: Session) -> None:
    """Empty it. Reads rebuild what they need.

    pit index clear
    """
    with session.reading() as store:
        store.index.clear()
        say(f"Cleared the index in {store.index.path}.")

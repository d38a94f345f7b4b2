"""Verification against the digest that the last good one saved."""

import os
import shlex
from pathlib import Path

from pit.errors import InputError, StoreError
from pit.files import replacing
from pit.jobs.work import Done, Work

DIGEST = "digest.txt"


def verify(work: Work, digest: str = DIGEST, incremental: bool = False) -> Done:
    """A missing file is never made here: whoever cut the ledger short could have deleted it."""
    file = (work.folder / Path(digest).expanduser()).resolve()
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            found = work.store.audit.verify(lines.read(200), incremental=incremental)
    except (OSError, InputError) as error:
        why = error.strerror if isinstance(error, OSError) else "It is not the line that `pit digest` prints"
        raise InputError(
            f"The saved digest {file} cannot be read. {why}. Restore it; or, if you trust the store as it is now, run: "
            f"pit digest > {shlex.quote(str(file))}"
        ) from None
    if not found.ok:
        raise StoreError(
            f"{' '.join(found.problems[:3])} The saved digest was kept. Run `pit verify` for all problems."
        )
    save_digest(file, found.digest)
    return Done(f"Verified {found.commits:,} commits against the saved digest, and saved {found.digest}.")


def save_digest(file: Path, digest: str) -> None:
    """Whole or not at all, even if the power fails."""
    with replacing(file) as sink:
        sink.write(f"{digest}\n".encode())
        sink.flush()
        os.fsync(sink.fileno())

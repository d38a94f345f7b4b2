"""Commands for whoever looks after a store."""

from typing import Annotated

from pit.cli.audit import report_verification
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.errors import counted
from pit.reads.options import Commit, argument, option

Blobs = Annotated[
    str | None,
    option("--blobs", "S3_URL", "Keep a new store's bars and files in s3://bucket/prefix, not its database."),
]


def copy(
    session: Session,
    target: Annotated[str, argument("TARGET", "A new file, an empty PostgreSQL database, or an earlier copy.")],
    commit: Commit = None,
    blobs: Blobs = None,
) -> None:
    """Copy the store, or top up a copy of it.

    Every hash is unchanged, and is checked in the target. If it is interrupted, run it again. To restore a backup,
    copy from it.

    pit copy backup.db
    pit copy restored.db --store backup.db --commit 1
    """
    from pit import operate
    from pit.store import named

    with progress_bar("Copying") as progress:
        copied = operate.copy(named(session.address), target, commit=commit, blobs=blobs, progress=progress)
    session.report(f"Copied {counted(copied.commits, 'commit')}. The copy is at commit {copied.head}.")
    session.report(f"Digest: {copied.digest}")


def upgrade(session: Session) -> None:
    """Migrate the store to this version's format, and verify it.

    The migrations run all or none. Back the store up and stop its other users first. It exits with 1 if the
    verification finds a problem.

    pit upgrade
    """
    from pit import operate
    from pit.store import named

    with progress_bar("Upgrading"):
        done = operate.upgrade(named(session.address))
    if done.before == done.after:
        session.report(f"The store already has format {done.after}.")
    else:
        session.report(f"Upgraded the store from format {done.before} to {done.after}.")
    report_verification(done.verification)


def roles(
    session: Session,
    owner: Annotated[str | None, option("--owner", "ROLE", "Owns the tables. Default: DATABASE_owner.")] = None,
    writer: Annotated[str | None, option("--writer", "ROLE", "Reads and appends. Default: DATABASE_writer.")] = None,
    reader: Annotated[str | None, option("--reader", "ROLE", "Only reads. Default: DATABASE_reader.")] = None,
) -> None:
    """Set up PostgreSQL's owner, writer and reader.

    Run it as an administrator. A role that does not exist is created with no password.

    pit roles --store postgresql:///market --writer loader
    """
    from pit import operate
    from pit.store import named

    made = operate.set_up_roles(named(session.address), owner=owner, writer=writer, reader=reader)
    session.report(f"{made.owner} owns the store, {made.writer} can read and append, and {made.reader} can read.")
    session.report("Give a new role its password with psql's \\password, or its members with GRANT.")

"""Bringing a store to this version's format."""

from dataclasses import dataclass

from pit import migrations
from pit.audit.verify import Verification, verify
from pit.operate.opening import Address, connected


@dataclass(frozen=True)
class Upgraded:
    before: str  # the store's format
    after: str
    verification: Verification


def upgrade(address: Address) -> Upgraded:
    """Run the migrations that the store lacks, all or none, and then verify it. With none to run, it only verifies."""
    with connected(address, read_only=False) as database:
        before, after = migrations.upgrade(database)
        return Upgraded(before, after, verify(database))

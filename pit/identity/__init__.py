"""`store.identity`: saying which instruments are one, which are two, and what a vendor's symbols are listings of."""

from pit.identity.desk import IdentityDesk

__all__ = ["IdentityDesk"]

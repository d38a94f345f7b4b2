"""Looking after a store as a whole: copying it, upgrading it, and saying who may use it."""

from pit.operate.copying import Copied, copy
from pit.operate.roles import Roles, set_up_roles
from pit.operate.upgrading import Upgraded, upgrade

__all__ = ["Copied", "Roles", "Upgraded", "copy", "set_up_roles", "upgrade"]

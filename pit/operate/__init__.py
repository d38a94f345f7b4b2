"""Looking after a store as a whole: copying it, and saying who may use it."""

from pit.operate.copying import Copied, copy
from pit.operate.roles import Roles, set_up_roles

__all__ = ["Copied", "Roles", "copy", "set_up_roles"]

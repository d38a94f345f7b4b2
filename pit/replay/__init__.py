"""Replay: many decision times over one pin, one view at a time or all at once."""

from pit.replay.replay import Replay

__all__ = ["Replay"]

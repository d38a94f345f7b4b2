"""Frequent readings that are not facts. They are overwritten, so they stay out of the ledger."""

from pit.board.readings import Board, Reading

__all__ = ["Board", "Reading"]

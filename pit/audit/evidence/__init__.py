"""Bundles of evidence: the deliveries, revisions and chain behind an answer, to be checked with no database."""

from pit.audit.evidence.checking import verify_evidence

__all__ = ["verify_evidence"]

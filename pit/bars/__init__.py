"""Bars: stored in blocks, resolved into a local index, and adjusted as they are read."""

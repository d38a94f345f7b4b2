"""Reads, replays and the battery on Dask. Every task opens the store for itself, on one pin, and only reads."""

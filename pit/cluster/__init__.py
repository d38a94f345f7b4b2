"""Reads, replays and checks across a Dask cluster."""

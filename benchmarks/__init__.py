"""Benchmarks: `compare` times pit against its peers, `scaling` times pit against itself."""

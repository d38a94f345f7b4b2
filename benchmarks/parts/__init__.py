"""The parts of the scaling benchmark. Each module has a `measure` that yields findings."""

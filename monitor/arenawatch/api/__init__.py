"""The Python API, and the checks on what its callers hand over."""

"""The benchmarks, which are not installed with the package."""

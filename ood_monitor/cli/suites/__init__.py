"""One thin module a benchmark suite."""

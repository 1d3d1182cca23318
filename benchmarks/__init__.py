"""The benchmarks behind docs/figures.md, a module for each `make bench-NAME`. Not installed."""

"""Recordings that are columns of numbers: CSV, Parquet, LeRobot and HDF5."""

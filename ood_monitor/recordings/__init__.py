"""Bags, tables and arrays on disk."""

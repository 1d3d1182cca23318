"""The detectors that the two papers compare against. The robot never loads them."""

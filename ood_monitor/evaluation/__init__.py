"""From marked recordings to a better calibration, and to the answer on whether to arm."""

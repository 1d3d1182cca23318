"""From nominal transitions to a calibrated model."""

"""What a model can see: its false stops, and the faults that it catches."""

"""Messages to transitions, on one model of time. Start reading at `intake.py`."""

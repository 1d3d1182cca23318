"""What broke, in words and as a kind with its signals."""

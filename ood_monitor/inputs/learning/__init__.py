"""What nominal recordings settle about the input: shapes, names, rates and timeouts."""

"""Whether a stop has the right severity and names the right fault."""

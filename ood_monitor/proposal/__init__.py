"""From a recording to a proposed robot description."""

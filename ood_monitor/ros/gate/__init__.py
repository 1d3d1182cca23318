"""The node `ood_gate`."""

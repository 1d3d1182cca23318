"""The node `ood_monitor`."""

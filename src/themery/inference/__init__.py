"""One loop for each way of fitting."""

"""Metrics of how an agent bids and plays."""

"""The `normal` bot: rule-based bidding and card play."""

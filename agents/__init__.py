"""Agents that play Spades, and the matches that evaluate them."""

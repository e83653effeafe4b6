"""Plays training games, and turns them into transitions."""

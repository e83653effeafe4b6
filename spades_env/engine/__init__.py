"""The rules of Spades, as compiled functions over NumPy records."""

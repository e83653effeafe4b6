"""The `hard` bot: determinized Monte Carlo search."""

"""The PettingZoo, vector and single-seat environments."""

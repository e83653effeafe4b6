"""The network, its checkpoints, and the agents that play with it."""

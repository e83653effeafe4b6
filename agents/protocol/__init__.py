"""The bot protocol: JSON lines over standard input and output."""

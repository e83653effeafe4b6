"""Exceptions for invalid user input."""


class SpadesError(ValueError):
    """Invalid input. The message states the cause and can be shown without a traceback."""


class IllegalActionError(SpadesError):
    """An action that the rules forbid. The game is unchanged."""

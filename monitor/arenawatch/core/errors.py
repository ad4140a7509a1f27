"""The errors that users are meant to read."""


class InputError(Exception):
    """Bad input. The message is one line that names the cause and the remedy."""


class EndedEarlyError(Exception):
    """A recording is damaged part-way. Everything before the damage has been delivered."""


class SourceLostError(Exception):
    """A camera or stream is absent, dropped or stalled, and may come back."""

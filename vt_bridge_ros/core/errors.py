"""The error that users are meant to read."""


class UserError(Exception):
    """Something the user can fix. The message is one line that names the cause and the remedy."""

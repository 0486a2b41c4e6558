"""The error that is shown to users without a traceback, and helpers that turn exceptions into one line."""

# The exit status of a command that ends with a `UserError`.
EXIT_USER_ERROR = 2
_MAX_LINE_CHARACTERS = 400


class UserError(Exception):
    """Something the user can fix. The message is one line that names the cause and the remedy."""


def explain(error: UserError | OSError) -> str:
    """Return the line to show to the user. An operating system error gets its path and a remedy."""
    if isinstance(error, OSError) and error.strerror:
        prefix = f"{error.filename}: " if error.filename else ""
        return f"{prefix}{error.strerror.lower()}; check the path, its permissions and the free space"
    return str(error)


def first_line(error: BaseException) -> str:
    """Return the shortened first line of an exception's message, or its class name if it has no message."""
    line = str(error).strip().partition("\n")[0]
    return line[:_MAX_LINE_CHARACTERS] or type(error).__name__

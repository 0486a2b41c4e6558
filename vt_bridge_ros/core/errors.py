"""The error that users are meant to read."""

EXIT_USER_ERROR = 2


class UserError(Exception):
    """Something the user can fix. The message is one line that names the cause and the remedy."""


def explain(error: UserError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror.lower()}; check the path, its permissions and the free space"
    return str(error)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:400] or type(error).__name__

"""What can go wrong, split by who can mend it. Every message names the cause and the remedy."""


class SimhashError(Exception):
    """Base of every error that es-simhash raises."""


class UsageError(SimhashError, ValueError):
    """An argument or option is wrong, or conflicts with the settings stored in the index."""


class InputError(SimhashError, ValueError):
    """A file, record or text cannot be used as it is."""


class UnsuitableIndexError(SimhashError):
    """The index is missing, or in a state in which the job would be wrong or would lose data."""


class StoreError(SimhashError):
    """The server or database failed or refused. `status` is the HTTP status, if there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class IncompleteSearchError(StoreError):
    """A search did not cover every document, so its answer could hide duplicates."""


class SimhashWarning(UserWarning):
    """The job goes on, but there is something the user should know."""

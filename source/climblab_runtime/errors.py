"""The exception that commands report without a traceback."""


class InputError(Exception):
    """An argument, file or setting from the user is invalid. The message names the cause."""

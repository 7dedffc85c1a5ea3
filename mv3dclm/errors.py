"""The errors that users can act on. The command line prints them as one line, without a traceback."""


class InputError(Exception):
    """A file or a value cannot be used. The message names it and the cause."""


class SetupError(Exception):
    """The machine lacks something. The message names what to install."""

"""The failures that users are told about, in one line and without a traceback."""


class VhError(Exception):
    """A failure whose message is meant for the user."""


class InputError(VhError):
    """One input failed, and the others can go on. The message is the cause."""


class UsageError(VhError):
    """The request itself is wrong (exit status 2)."""


class ModelError(VhError):
    """A model is missing or unusable, so no input can be processed (exit status 1)."""

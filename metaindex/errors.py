"""Errors that the command line prints as one message, with no traceback."""


class MetaindexError(Exception):
    """Something the user can put right."""

    exit_code = 1


class InputError(MetaindexError):
    """A file or setting that cannot be used. The message names the file, place and cause."""


class WorkspaceError(MetaindexError):
    """The workspace lacks what the command needs, or is in a format this release cannot open."""


class ModelError(MetaindexError):
    """A model is missing, damaged or from a newer release."""


class SetupError(MetaindexError):
    """The machine lacks Java, Delta's jars or an optional package."""

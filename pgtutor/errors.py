"""The one exception for mistakes that a user can mend."""


class UserError(Exception):
    """Bad input or options. The command line prints the message and exits with 2."""

"""The one error that is the user's to fix."""


class InputError(ValueError):
    """Bad input. The message names the cause and is shown as it is, without a traceback."""


class UnplacedError(InputError):
    """A measurement has no odometry to go with it. That is usual at start-up, and while tracking is lost."""

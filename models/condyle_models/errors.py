"""Errors whose message is written for the user."""


class CondyleError(Exception):
    """Something the user can put right. The message names the cause."""


class UnreadableImageError(CondyleError):
    """An image that cannot be analysed. The message is logged, so it never quotes a header."""


class TooFewCasesError(CondyleError):
    """There is not yet enough to learn from, or to test on."""

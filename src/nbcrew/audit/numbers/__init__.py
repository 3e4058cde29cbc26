"""Where each number in an answer appears, among all that a run was shown or computed."""

from nbcrew.audit.numbers.evidence import Evidence

__all__ = ["Evidence"]

"""What a failed request means: try again, ask for less, or tell the user."""

from __future__ import annotations

import random
import re
import time
from collections.abc import Collection
from contextlib import suppress
from email.utils import parsedate_to_datetime

from nbcrew.errors import ContextFull, ModelError
from nbcrew.models.destination import Destination
from nbcrew.models.features import FEATURES

ATTEMPTS = 5
FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0

_CONTEXT_FULL = re.compile(
    r"ContextWindowExceeded|exceed\w*\W.{0,40}context|context.(length|size|window).{0,30}exceed"
    r"|maximum context length|(prompt|input) is too long|request_too_large"
    r"|longer than the maximum model length|image.{0,30}exceed|too many images",
    re.I,
)
_REFUSAL = re.compile(
    r"not support|n't support|unsupported|only supported|requires --|no endpoints found"
    r"|not a multimodal|unrecognized|unknown (field|param)|not permitted|unavailable",
    re.I,
)
_FINAL = re.compile("insufficient_quota|ContentPolicyViolation")
_GEMINI_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
_WRAPPING = re.compile(
    r"^(?:[\w.]*(?:Error|Exception|Timeout)\w*(?: code: \d+)?(?:\s*[:-]\s*| (?=\w+Error)))+"
)
_TRAILER = re.compile("Traceback|LiteLLM: model group|Received Chunk=")
_QUOTED_MESSAGE = re.compile(r"""["'](?:message|error)["']: ?(["'])((?:\\.|(?!\1).)+)\1""")


class StreamCut(Exception):
    """The stream ended before the model did."""


class Failure:
    def __init__(self, error: Exception, name: str, destination: Destination, begun: bool) -> None:
        """`begun` is whether some of the reply had come, so that the request itself was good."""
        self._begun = begun
        self._name, self._destination = name, destination
        self._error = getattr(error, "original_exception", None) or error
        self._status = getattr(self._error, "status_code", None)
        self._text = f"{type(self._error).__name__}: {self._error}"
        if destination.key and len(destination.key) > 8:  # servers quote the key that they refuse
            self._text = self._text.replace(destination.key, "[key]")
        causes = " ".join(map(repr, _chain(error)))
        self._untrusted = "CERTIFICATE_VERIFY_FAILED" in causes or "CertVerification" in causes
        self._unreachable = bool(re.search(r"Connect(or\w*)?Error|ConnectionRefused", causes))
        self._stalled = self._status == 408 or bool(re.search(r"Timeout\w*\(", causes))
        self._cut = bool(re.search(r"StreamCut|ClientPayloadError|RemoteProtocolError", causes))
        self._mute = self._unreachable or self._stalled

    def refused(self, used: Collection[str]) -> str | None:
        """Which of the request's features the server says that it lacks."""
        if self._status in (401, 403, 429, 503) or not _REFUSAL.search(said := self._said()):
            return None
        named = (name for name, each in FEATURES.items() if re.search(each.words, said, re.I))
        return next((name for name in named if name in used), None)

    def wait(self, earlier: list[Failure]) -> float | None:
        """Seconds to wait before another attempt, or None when one is no use."""
        passing = self._status in (408, 409, 429) or (self._status or 0) >= 500
        spent = len(earlier) + 1 >= ATTEMPTS or (self._mute and any(e._mute for e in earlier))
        hopeless = self._untrusted or self._context_full() or _FINAL.search(self._text)
        if hopeless or spent or not (passing or self._cut or self._begun):
            return None
        if (asked := self._retry_after()) is not None:
            return asked if asked <= LONGEST_WAIT else None
        # Jitter keeps parallel runs apart. Its own generator leaves the user's seed alone.
        return FIRST_WAIT * 2.0 ** len(earlier) * random.SystemRandom().uniform(1, 1.25)

    def cause(self) -> str:
        if self._unreachable:
            return f"Can't reach {self._name} at {self._destination.base_url or 'its provider'}"
        if self._stalled:
            return f"{self._name} stopped answering"
        if self._cut:
            return f"The reply from {self._name} broke off"
        return f"{self._name} failed ({self._status or 'no status'}: {self._said()})"

    def as_error(self) -> ModelError:
        if self._context_full():
            return ContextFull(
                f"The conversation is too long for {self._name}. "
                "Send less context, or choose a model with more room."
            )
        return ModelError(f"{self.cause()}. {self._remedy()}")

    def _remedy(self) -> str:
        if self._untrusted:
            return "Its certificate is not trusted: set SSL_CERT_FILE to your CA, and restart."
        if self._unreachable:
            return "Check that the server is running, and its address."
        # A LiteLLM proxy with only a master key says this of any other key.
        if self._status in (401, 403) or "No connected db" in self._text:
            return f"Check the key in {self._destination.key_name}."
        if "ContentPolicyViolation" in self._text:
            return "Reword the task, or choose another model."
        if self._cut and self._destination.base_url:
            return "Try again later, and check that the address is that of the server's API."
        if self._status == 404:
            return "Check the model's name and the address."
        if self._status in (400, 422):
            return "Check the model's name and options, or choose another model."
        return "Try again later, or choose another model."

    def _context_full(self) -> bool:
        return self._status == 413 or (
            self._status != 429 and bool(_CONTEXT_FULL.search(self._text))
        )

    def _said(self) -> str:
        """The server's own words, without the layers that litellm wraps them in."""
        quoted = _QUOTED_MESSAGE.search(self._text)
        said = re.sub(r"\\+n", " ", quoted[2]).replace("\\", "") if quoted else self._text
        said = _TRAILER.split(_WRAPPING.sub("", said))[0]
        return " ".join(said.split())[:240].rstrip(".")

    def _retry_after(self) -> float | None:
        headers = getattr(self._error, "litellm_response_headers", None) or {}
        with suppress(KeyError, ValueError):  # OpenAI's and Azure's
            return max(0.0, float(headers["retry-after-ms"]) / 1000)
        in_body = _GEMINI_DELAY.search(self._text)
        value = str(headers.get("retry-after", in_body[1] if in_body else ""))
        with suppress(ValueError):
            return max(0.0, float(value))
        with suppress(ValueError):
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        return None


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain

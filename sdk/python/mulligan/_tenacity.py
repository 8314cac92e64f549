"""Lets a chain make tenacity's decisions. tenacity takes plain functions, so it is not imported."""
from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._process import log

if TYPE_CHECKING:
    from ._chain import Chain


@dataclass
class Call:
    """What is remembered between the attempts of one call."""

    wait: float = 0
    undecided: int = 0


def _call_of(state: Any) -> Call:
    """Kept on tenacity's RetryCallState, since threads and coroutines share the adapter."""
    call: Call = vars(state).setdefault("mulligan", Call())
    return call


@dataclass(frozen=True)
class TenacityAdapter:
    chain: Chain
    max_attempts: int | None
    retries: int
    retry_delay: float
    idempotent: bool

    def should_retry(self, state: Any) -> bool:
        error = state.outcome.exception()
        if not isinstance(error, Exception):  # a success, Ctrl-C, an exit or a cancellation
            return False
        attempt = state.attempt_number
        module = getattr(state.fn, "__name__", "python")
        verdict = self.chain.decide(
            error,
            attempt,
            max_attempts=self.max_attempts,
            module=module,
            spent=state.seconds_since_start,
            idempotent=self.idempotent,
        )
        log.info("%s, attempt %d: %s: %s", module, attempt, verdict.action, verdict.reason)

        call = _call_of(state)
        if verdict.wait is not None:
            call.wait = verdict.wait
            return True
        if verdict.action != "default" or attempt == self.max_attempts:
            return False
        call.undecided += 1
        call.wait = self.retry_delay
        return call.undecided <= self.retries

    def wait(self, state: Any) -> float:
        return _call_of(state).wait

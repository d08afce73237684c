"""A board, as users see it."""

from copy import copy
from typing import Any, Self

import numpy as np

from cellfab.host.device.driver import TIMEOUT_S, Driver
from cellfab.host.device.stream import Stream, predictions
from cellfab.host.device.transport import LinkError, SerialTransport, Transport, ftdi_ports
from cellfab.model import Model, Tally
from cellfab.protocol import BoardInfo

_PROBE_TIMEOUT_S = 1.0


class Device:
    """Runs a fitted estimator on a board, with exactly the answers that it gives on the host.

    A fault of the link is retried, or raises LinkError; it never gives a wrong answer.
    """

    def __init__(self, transport: Transport, *, timeout_s: float = TIMEOUT_S) -> None:
        self.transport = transport
        try:
            self._driver = Driver(transport, timeout_s=timeout_s)
        except BaseException:
            transport.close()
            raise
        self._estimator: Any = None

    @classmethod
    def open(cls, port: str, *, timeout_s: float = TIMEOUT_S) -> Self:
        """`port` is a serial port, a pyserial URL, "auto" to look for a board, or "sim"."""
        if port == "sim":
            from cellfab.sim.virtual_board import VirtualLink

            return cls(VirtualLink(), timeout_s=timeout_s)
        return cls(SerialTransport(_find_port() if port == "auto" else port), timeout_s=timeout_s)

    def info(self) -> BoardInfo:
        """Ask the board for its capacity and the model that it holds."""
        return self._driver.info()

    def push(self, estimator: Any) -> None:
        """Load a model. One that does not fit raises ValueError and leaves the board as it was."""
        self._driver.load(_model_of(estimator))
        self._adopt(estimator)

    def attach(self, estimator: Any) -> None:
        """Use a model that is already loaded. Raises LinkError if the board holds another."""
        self._driver.attach(_model_of(estimator))
        self._adopt(estimator)

    def ensure(self, estimator: Any) -> bool:
        """Push a model unless the board holds it; return whether it had to be pushed."""
        is_held = self._driver.holds(_model_of(estimator))
        (self.attach if is_held else self.push)(estimator)
        return not is_held

    def predict(self, X: Any) -> np.ndarray:
        tally, winners = self._score(X)
        return predictions(self._estimator, tally, winners)

    def decision_function(self, X: Any) -> np.ndarray:
        tally, _ = self._score(X)
        return self._estimator.model_.decision(tally)

    def stream(self, *, stride: int = 1) -> Stream:
        """Start to feed raw samples, whose window or state the board keeps."""
        return Stream(self._driver, self._current(), stride=stride)

    def close(self) -> None:
        self.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _adopt(self, estimator: Any) -> None:
        # A copy, so that fitting the estimator again cannot mix its new scaling with old weights.
        self._estimator = copy(estimator)

    def _current(self) -> Any:
        if self._estimator is None:
            raise ValueError("no model yet: call push or attach first")
        return self._estimator

    def _score(self, X: Any) -> tuple[Tally, np.ndarray]:
        samples = self._current().samples(X)
        if samples.ndim == 2:
            return self._driver.score(samples)
        n_sequences, n_steps, n_bits = samples.shape
        tally, winners = self._driver.score(samples.reshape(-1, n_bits), run_length=n_steps)
        if np.ndim(X) == 3:
            tally = tally._replace(scores=tally.scores.reshape(n_sequences, n_steps, -1))
        return tally, winners


def _model_of(estimator: Any) -> Model:
    if not isinstance(model := getattr(estimator, "model_", None), Model):
        raise ValueError(f"expected a fitted cellfab estimator, got {estimator!r}: call fit first")
    return model


def _find_port() -> str:
    problems = []
    for port in ftdi_ports():
        try:
            Device(SerialTransport(port), timeout_s=_PROBE_TIMEOUT_S).close()
        except LinkError as error:
            problems.append(str(error))
        else:
            return port
    found = "; ".join(problems) or "there is no FTDI port: plug it in, or use the port 'sim'"
    raise LinkError(f"found no board: {found}")

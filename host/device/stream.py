"""Feeds a board one time step at a time. The board keeps the steps that came before."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cellfab.host.device.driver import Driver, one_at_a_time
from cellfab.host.device.transport import LinkError
from cellfab.model import Model, Ring
from cellfab.model.arrays import binarized
from cellfab.model.base import INT16, require_in
from cellfab.protocol import Opcode


class Answer(NamedTuple):
    """One row of `predict`, and the same row of `decision_function`."""

    prediction: Any
    decision: Any


def require_streamable(model: Model) -> None:
    """Binarising is allowed, since it needs neither other time steps nor arithmetic."""
    if step := replace(model.front, binarize=None).host_step:
        raise ValueError(
            f"this model cannot take raw samples, since it needs a host step ({step}): "
            "train it on the sensor's own int16 values, without that step"
        )


class Stream:
    """Made by `Device.stream`.

    A series model answers once its window is full, and then at every `stride`th time step. Any
    other model answers each sample, and a ring keeps its state until `reset`.
    """

    def __init__(self, driver: Driver, *, stride: int) -> None:
        model = driver.wire.model
        require_streamable(model)
        self._driver, self._wire = driver, driver.wire
        self._width = model.front.n_axes or len(model.front.is_bit)
        self._length = len(model.front.is_bit) // self._width
        self._is_ring = isinstance(model.circuit, Ring)
        require_in("stride", stride, range(1, 2 if self._length == 1 else 2**31))
        self._stride = stride
        self.reset()

    def reset(self) -> None:
        """Forget every sample so far."""
        self._recent = np.empty((0, self._width), np.int16)
        self._n_fed, self._n_requests = 0, -1

    @one_at_a_time
    def feed(self, samples: ArrayLike) -> list[Answer]:
        """Take one time step, or several as rows; return the answers that fall due."""
        if self._driver.wire is not self._wire:
            raise ValueError("the board has another model now: call stream again")
        steps = np.vstack([self._recent, self._checked(samples)])
        n_before = self._n_fed - len(self._recent)
        # Each new step that completes a window, as the row of `steps` that the window starts at.
        starts = np.arange(
            max(len(self._recent) + 1 - self._length, 0), len(steps) + 1 - self._length
        )
        is_due = (n_before + starts) % self._stride == 0
        results = self._send(steps, starts, is_due) if len(starts) else b""
        self._recent, self._n_fed = steps[-self._length :], n_before + len(steps)
        model, (tally, _) = self._wire.model, self._driver.unpack(results)
        return list(map(Answer, model.answers(tally), model.decision(tally)))

    def _send(self, steps: np.ndarray, starts: np.ndarray, is_due: np.ndarray) -> bytes:
        driver, connection = self._driver, self._driver.connection

        def window(start: int) -> bytes:
            return self._wire.pack(steps[start : start + self._length].T.reshape(1, -1)).tobytes()

        def newest(start: int) -> bytes:
            if self._length == 1:
                return window(start)
            return steps[start + self._length - 1].astype("<i2").tobytes()

        results: list[bytes] = []
        for _ in driver.attempts(progress=results.__len__):
            # Any other request, or a fault, since this stream's last has cost the board its state.
            has_state = connection.is_chained and connection.n_requests == self._n_requests
            if self._is_ring and not has_state and (self._n_fed or results):
                raise LinkError(
                    "the ring's state was lost: call reset, and start the sequence anew"
                )
            driver.rejoin()
            results += connection.exchange(
                (Opcode.CLASSIFY, window(starts[k]))
                if k == len(results) and not has_state
                else (Opcode.STEP if is_due[k] else Opcode.FEED, newest(starts[k]))
                for k in range(len(results), len(starts))
            )
            if len(results) == len(starts):
                break
        self._n_requests = connection.n_requests
        return b"".join(result for result, due in zip(results, is_due, strict=True) if due)

    def _checked(self, samples: ArrayLike) -> np.ndarray:
        values = np.asarray(samples)
        if values.dtype.kind not in "biuf" or values.ndim > 2:
            raise ValueError(f"samples must be numbers in rows, got {values.dtype} {values.shape}")
        values = values.reshape(-1, 1) if self._width == 1 and values.ndim < 2 else values
        values = np.atleast_2d(binarized(values, self._wire.model.front.binarize))
        if values.shape[1] != self._width:
            raise ValueError(f"a time step has {self._width} values, got {values.shape[1]}")
        is_bit = self._wire.is_bit[:: self._length]
        low, high = np.where(is_bit, 0, INT16[0]), np.where(is_bit, 1, INT16[-1])
        if (stray := values != np.clip(np.rint(values.astype(float)), low, high)).any():
            raise ValueError(f"raw samples must be int16, or 0/1 for bits, got {values[stray][0]}")
        return values.astype(np.int16)

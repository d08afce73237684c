"""Integer models and samples on a board, with recovery from faults of the link."""

from collections.abc import Callable, Iterator

import numpy as np

from cellfab.host.device.channel import Channel
from cellfab.host.device.transport import LinkError, Transport
from cellfab.model import Model, Tally
from cellfab.protocol import BoardInfo, Opcode
from cellfab.requests import load_requests
from cellfab.wire import WireFormat

TIMEOUT_S = 3.0
_ATTEMPTS = 8
"""Tries in a row that may get no further before the driver gives up."""


class Driver:
    def __init__(self, transport: Transport, *, timeout_s: float = TIMEOUT_S) -> None:
        self.channel = Channel(transport, timeout_s=timeout_s)
        self._wire: WireFormat | None = None

    @property
    def wire(self) -> WireFormat:
        if self._wire is None:
            raise ValueError("no model yet: call push or attach first")
        return self._wire

    def info(self) -> BoardInfo:
        return self.channel.handshake()

    def holds(self, model: Model) -> bool:
        return self.info().model_id == WireFormat(model).model_id

    def attach(self, model: Model) -> None:
        """Use the model that the board holds, which must be this one."""
        wire = WireFormat(model)
        self._require_loaded(wire)
        self._wire = wire

    def load(self, model: Model) -> None:
        channel, wire = self.channel, WireFormat(model)
        if channel.info.frozen:
            self.attach(model)
            return
        requests = load_requests(model, channel.info.capacity)
        self._wire = None
        for _ in self.attempts():
            if not channel.is_chained:
                channel.handshake()
            channel.exchange(requests)
            if channel.is_chained:
                self._wire, channel.info = wire, channel.info._replace(model_id=wire.model_id)
                return

    def score(self, samples: np.ndarray, *, run_length: int = 1) -> tuple[Tally, np.ndarray]:
        """The board's tally and winner for each sample.

        Each run of `run_length` samples starts from a reset state, and is repeated whole after a
        fault.
        """
        payloads = self.wire.pack(samples)
        results: list[bytes] = []
        for _ in self.attempts(progress=results.__len__):
            self.rejoin()
            replies = self.channel.exchange(
                (Opcode.STEP if row % run_length else Opcode.CLASSIFY, payloads[row].tobytes())
                for row in range(len(results), len(payloads))
            )
            results += replies[: len(replies) - len(replies) % run_length]
            if len(results) == len(payloads):
                break
        return self.wire.unpack(b"".join(results))

    def attempts(self, *, progress: Callable[[], int] = int) -> Iterator[None]:
        """Goes on for as long as `progress` keeps rising, and then raises LinkError."""
        failures = 0
        while failures < _ATTEMPTS:
            before = progress()
            yield
            failures = 0 if progress() > before else failures + 1
        raise LinkError(
            f"{self.channel.transport.name} lost data {_ATTEMPTS} times in a row: check the cable"
        )

    def rejoin(self) -> None:
        """After a fault, start a new chain, and check that the model is still there."""
        if not self.channel.is_chained or self.channel.info.model_id != self.wire.model_id:
            self._require_loaded(self.wire)

    def _require_loaded(self, wire: WireFormat) -> None:
        info = self.info()
        if info.model_id != wire.model_id:
            held = "no model" if info.model_id is None else f"model {info.model_id:016x}"
            cure = "build a bitstream for this one" if info.frozen else "push it"
            raise LinkError(
                f"{self.channel.transport.name} holds {held}, not {wire.model_id:016x}: {cure}"
            )

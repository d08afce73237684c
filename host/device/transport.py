"""Transports, which carry bytes to and from a board."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import serial
from serial.tools.list_ports import comports

from cellfab.protocol import BAUD

_FTDI_VENDOR = 0x0403
_POLL_S = 0.02
_WRITE_TIMEOUT_S = 2.0
_HINTS = {
    errno.EACCES: "add yourself to the port's group (dialout or uucp) and log in again",
    errno.ENOENT: "plug the board in, or try the port 'auto' or 'sim'",
    errno.EBUSY: "close the program that is using it",
    errno.EAGAIN: "close the program that is using it",
}


class LinkError(OSError):
    """The board cannot be reached, or did not do as it was asked."""


class Transport(Protocol):
    name: str

    def now(self) -> float:
        """The time in seconds on the clock that timeouts use, which a virtual board simulates."""

    def write(self, content: bytes) -> None: ...

    def read(self, timeout_s: float) -> bytes:
        """Return as soon as any bytes have arrived. Returns none at the timeout, or earlier."""

    def close(self) -> None: ...


class SerialTransport:
    """A serial port, or anything else that pyserial has a URL for."""

    def __init__(self, port: str) -> None:
        self.name = f"{port} at {BAUD:,} baud"
        with self._as_link_errors("cannot open"):
            self._port = serial.serial_for_url(
                port, BAUD, timeout=_POLL_S, write_timeout=_WRITE_TIMEOUT_S, exclusive=True
            )

    def now(self) -> float:
        return time.monotonic()

    def write(self, content: bytes) -> None:
        with self._as_link_errors("lost"):
            self._port.write(content)

    def read(self, timeout_s: float) -> bytes:
        with self._as_link_errors("lost"):
            return self._port.read(self._port.in_waiting or 1)

    def close(self) -> None:
        self._port.close()

    @contextmanager
    def _as_link_errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            hint = _HINTS.get(getattr(error, "errno", 0), "check the cable and the port's name")
            reason = getattr(error, "strerror", None) or error
            raise LinkError(f"{verb} {self.name} ({reason}): {hint}") from None


def ftdi_ports() -> list[str]:
    """Ports that may be a board, with each adapter's second port, the UART, before its first."""
    ports = [port.device for port in comports() if port.vid == _FTDI_VENDOR]
    return sorted(ports, key=lambda name: (len(name), name), reverse=True)

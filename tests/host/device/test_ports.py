"""Real ports: pseudo-terminals and loopback sockets that these tests open themselves."""

import os
import subprocess
import sys
import threading
import tty
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pytest

from cellfab import CorpseClassifier, Device, LinkError, save
from cellfab.capacity import Capacity
from cellfab.host.device import transport
from cellfab.host.device.driver import TIMEOUT_S
from cellfab.protocol import BoardInfo, Decoder, Frame, Status, encode


@contextmanager
def terminal(answer):
    """A pseudo-terminal whose far end sends back `answer(bytes)`."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)

    def far_end():
        with suppress(OSError):
            while received := os.read(ours, 4096):
                os.write(ours, answer(received))

    thread = threading.Thread(target=far_end, daemon=True)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        os.close(theirs)
        thread.join(5)
        os.close(ours)


def answers_info(version=1):
    decoder, info = Decoder(), BoardInfo(Capacity(), version=version).to_bytes()
    return lambda received: b"".join(
        encode(Frame(Status.OK, request.sequence, info)) for request in decoder.feed(received)
    )


@contextmanager
def served(*arguments):
    command = [sys.executable, "-m", "cellfab.host.cli", "serve", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("answer", "symptom"),
    [(lambda _: b"", "no answer"), (bytes, "echoes"), (lambda _: b"login: " * 9, "no answer")],
)
def test_a_port_with_no_board_fails_by_name(answer, symptom):
    assert TIMEOUT_S < 5
    with terminal(answer) as port, pytest.raises(LinkError, match=symptom) as caught:
        Device.open(port)
    assert f"{port} at 3,000,000 baud" in str(caught.value)
    assert "second port" in str(caught.value) and "bitstream" in str(caught.value)


def test_another_protocol_version_asks_for_a_new_bitstream():
    with terminal(answers_info(version=9)) as port:
        with pytest.raises(LinkError, match=r"speaks protocol 9.*cellfab flash"):
            Device.open(port)


def test_a_missing_or_busy_port_names_the_cure(tmp_path):
    with pytest.raises(LinkError, match="plug the board in"):
        Device.open(str(tmp_path / "ttyUSB7"))
    with terminal(answers_info()) as port, Device.open(port):
        with pytest.raises(LinkError, match="close the program"):
            Device.open(port)


def test_a_forbidden_port_names_the_group(monkeypatch):
    def forbid(*args, **options):
        raise transport.serial.SerialException(13, "Permission denied")

    monkeypatch.setattr(transport.serial, "serial_for_url", forbid)
    with pytest.raises(LinkError, match=r"ttyUSB1.*dialout"):
        Device.open("ttyUSB1")


@pytest.mark.parametrize("board_at", [0, 1])
def test_auto_takes_the_ftdi_port_that_answers(monkeypatch, board_at):
    ends = [lambda _: b"", lambda _: b""]
    ends[board_at] = answers_info()
    touched = []
    with terminal(ends[0]) as a, terminal(ends[1]) as b, terminal(touched.append) as modem:
        ports = [(modem, 0x2341), (a, 0x0403), (b, 0x0403)]
        listed = [SimpleNamespace(device=device, vid=vid) for device, vid in ports]
        monkeypatch.setattr(transport, "comports", lambda: listed)
        with Device.open("auto") as device:
            assert device.transport.name.startswith(f"{(a, b)[board_at]} ")
    assert not touched


def test_auto_with_no_ftdi_port_says_so(monkeypatch):
    monkeypatch.setattr(transport, "comports", list)
    with pytest.raises(LinkError, match="no FTDI port"):
        Device.open("auto")


@pytest.mark.parametrize("options", [(), ("--tcp", 0)], ids=["pty", "loopback"])
def test_the_served_board_boots_its_model_and_outlives_a_client(options, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 3))
    clf = CorpseClassifier(n_cells=24, random_state=0).fit(X, X[:, 0] > 0)
    save(clf, tmp_path / "model.cfab")
    with served(tmp_path / "model.cfab", *options) as port:
        for rows in (X[:5], X[5:10]):
            with Device.open(port, timeout_s=20) as device:
                device.attach(clf)
                assert (device.decision_function(rows) == clf.decision_function(rows)).all()

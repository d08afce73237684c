"""The host's side of `cellfab.protocol`. From the wire up: transport, channel, driver, device."""

from cellfab.host.device.device import Device
from cellfab.host.device.transport import LinkError

__all__ = ["Device", "LinkError"]

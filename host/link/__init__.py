"""The host's side of `cellfab.protocol`. From the wire up: transport, channel, driver, device."""

from cellfab.host.link.device import Device
from cellfab.host.link.transport import LinkError

__all__ = ["Device", "LinkError"]

"""The host's side of the link. From the wire up: transport, connection, driver, device."""

from cellfab.host.device.device import Device
from cellfab.host.device.transport import LinkError

__all__ = ["Device", "LinkError"]

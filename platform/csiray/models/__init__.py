"""Networks, written for one device and needing only torch."""

from csiray.models.wicsnet import WiCSNet

__all__ = ["WiCSNet"]

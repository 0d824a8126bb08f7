"""Weights as safetensors, named by their digest so that an altered file is noticed."""

from collections.abc import Mapping
from hashlib import sha256

from safetensors.torch import load, save
from torch import Tensor

from csiray import storage
from csiray.errors import DamagedError


def write_weights(folder: str, state: Mapping[str, Tensor]) -> str:
    """Returns the file's name."""
    data = save({name: tensor.detach().cpu().contiguous() for name, tensor in state.items()})
    storage.write_bytes(storage.join(folder, _name(data)), data)
    return _name(data)


def read_weights(folder: str, name: str) -> dict[str, Tensor]:
    path = storage.join(folder, name)
    data = storage.read_bytes(path) if storage.exists(path) else b""
    if _name(data) != name:
        raise DamagedError(f"{path}: missing, cut short or altered. Copy it again, or delete {folder} and rerun.")
    return load(data)


def _name(data: bytes) -> str:
    return f"weights-{sha256(data).hexdigest()[:16]}.safetensors"

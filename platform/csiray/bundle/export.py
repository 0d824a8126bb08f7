"""A bundle's model as one ONNX file, for devices without Python or PyTorch."""

import copy
import json
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from csiray.bundle.tensor_forest import TensorForest
from csiray.errors import InputError
from csiray.methods.forest import Forest

INPUTS = ("features", "present")
OUTPUT = "prediction"


class _Exported(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = copy.deepcopy(model)
        for name, part in list(self.model.named_modules()):
            if isinstance(part, Forest):
                self.model.set_submodule(name, TensorForest(part))

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        # A missing station's features may hold anything, NaN included.
        return self.model(torch.where(present[(..., *[None] * (features.ndim - 2))], features, 0.0), present)


def require_onnx() -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    if missing := [name for name in ("onnx", "onnxruntime", "onnxscript") if find_spec(name) is None]:
        raise InputError(f"Export needs {', '.join(missing)}: pip install 'csiray[export]'.")


def to_onnx(model: nn.Module, shape: tuple[int, ...], card: dict[str, Any]) -> bytes:
    """`shape` is that of one sample, (stations, ...). The batch size stays free, and the card goes in the metadata."""
    require_onnx()
    example = torch.ones(2, *shape), torch.ones(2, shape[0], dtype=torch.bool)
    with _quiet():
        program = torch.onnx.export(
            _Exported(model).eval(),
            example,
            input_names=INPUTS,
            output_names=[OUTPUT],
            dynamic_shapes=[{0: "batch"}, {0: "batch"}],
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:
        # Stack traces, with the paths of the machine that exported.
        node.ClearField("metadata_props")
    graph.metadata_props.add(key="csiray", value=json.dumps(card))
    return graph.SerializeToString()


def to_int8(graph: bytes, features: np.ndarray, present: np.ndarray) -> bytes:
    """Quantise convolutions and dense layers. The samples set the ranges of the convolutions' activations."""
    import onnx
    from onnxruntime import quantization

    model = onnx.load_from_string(graph)
    convolutions = _convolutional_nodes(model.graph)
    with tempfile.TemporaryDirectory() as folder, _quiet():
        path = Path(folder, "int8.onnx")
        if convolutions:
            feeds = (
                dict(zip(INPUTS, pair, strict=True)) for pair in zip(features[:, None], present[:, None], strict=True)
            )
            quantization.quantize_static(
                model,
                path,
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                nodes_to_quantize=convolutions,
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
            )
        else:
            model.graph.ClearField("value_info")
            quantization.quantize_dynamic(model, path, ["MatMul"])
        return path.read_bytes()


def _convolutional_nodes(graph: Any) -> list[str]:
    """Full convolutions, and what joins them. The scan's running sums would not survive 8 bits, and cost little."""
    chosen, outputs = [], set[str]()
    for node in graph.node:
        is_full = node.op_type == "Conv" and all(each.i == 1 for each in node.attribute if each.name == "group")
        if is_full or (node.op_type in ("Relu", "MaxPool", "Add") and outputs.issuperset(node.input)):
            chosen.append(node.name)
            outputs.update(node.output)
    return chosen


class OnnxModel:
    """An exported file in ONNX Runtime, called as `Predictor.predict_arrays` is."""

    def __init__(self, graph: bytes, threads: int = 0) -> None:
        require_onnx()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, features: np.ndarray, present: np.ndarray) -> np.ndarray:
        return self._session.run([OUTPUT], dict(zip(INPUTS, (features, present), strict=True)))[0]


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that is meant for us, not for the user."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)

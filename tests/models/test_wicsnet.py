import numpy as np
import pytest
import pywt
import torch
from torch.utils.flop_counter import FlopCounterMode

from csiray.models import WiCSNet
from csiray.models.resnet import convolution

TABLE_1 = {
    "stem": ((64, 197, 30), 9_536),
    "pool": ((64, 99, 15), 0),
    "layer1": ((64, 99, 15), 147_968),
    "layer2": ((128, 99, 8), 525_568),
    "simam": ((128, 99, 8), 0),
    "layer3": ((256, 50, 4), 2_099_712),
    "cs_ssd": ((256, 50, 4), 71_172),
    "layer4": ((512, 25, 2), 8_393_728),
    "average": ((512, 1, 1), 0),
    "classifier": ((12,), 6_156),
}
RESNET18 = {"asymmetric": False, "simam": False, "cs_ssd": False}


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def output_shapes(model, clip_shape):
    """The shape that each named module gives for one clip, in the order in which they finish."""
    shapes = {}
    for name, module in model.named_modules():
        module.register_forward_hook(lambda _, __, y, name=name: shapes.update({name: tuple(y.shape[1:])}))
    with torch.no_grad():
        model.eval()(torch.zeros(1, *clip_shape))
    return shapes


def test_every_row_of_table_1():
    model = WiCSNet(3, 12)
    shapes, layers = output_shapes(model, (3, 197, 60)), dict(model.named_children())
    rows = [(name, (shape, count(layers[name]))) for name, shape in shapes.items() if name in layers]
    assert rows == list(TABLE_1.items())
    assert count(model) == 11_253_840


@pytest.mark.parametrize(
    ("settings", "giga"),
    [(RESNET18, 0.47), ({"simam": False, "cs_ssd": False}, 1.529)],
    ids=["plain", "asymmetric"],
)
def test_the_backbones_cost_what_table_4_says(settings, giga):
    model = WiCSNet(3, 12, **settings).eval()
    with FlopCounterMode(display=False) as counter:
        model(torch.zeros(1, 3, 197, 60))
    assert counter.get_total_flops() / 2e9 == pytest.approx(giga, rel=0.01)
    assert count(model) == 11_253_840 - 71_172


@pytest.mark.parametrize(
    ("frames", "average", "levels", "shape", "scan_length"),
    [(1536, 2, 2, (3, 197, 60), 200), (500, 1, 1, (3, 253, 30), 128), (2000, 2, 2, (3, 255, 114), 512)],
    ids=["hhi", "ut_har", "ntu_har"],
)
def test_the_papers_inputs_from_raw_lengths(frames, average, levels, shape, scan_length):
    clip = np.zeros((3, frames // average, shape[2]))
    clip = pywt.wavedec(clip, "db4", mode="periodic", level=levels, axis=1)[0]
    assert clip.shape == shape
    assert output_shapes(WiCSNet(3, 7, width=4), shape)["cs_ssd.mixer"] == (scan_length, 4)


@pytest.mark.parametrize("shape", [(3, 256, 180), (3, 387, 60), (1, 197, 180), (1, 124, 52), (2, 1, 1)])
def test_takes_the_layouts_of_table_4_and_any_other(shape):
    model, clips = WiCSNet(shape[0], 5, width=4).eval(), torch.randn(2, *shape)
    embedding = model.embed(clips)
    assert embedding.shape == (2, model.embedding_width)
    torch.testing.assert_close(model(clips), model.classifier(embedding))


def test_with_everything_off_it_is_resnet18():
    transformers = pytest.importorskip("transformers")
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 32, 64], depths=[2] * 4, layer_type="basic"
    )
    torch.manual_seed(0)
    model, oracle = WiCSNet(3, 5, width=8, **RESNET18), transformers.ResNetModel(config)
    for ours, name in zip(model.parameters(), resnet_order(oracle), strict=False):
        oracle.get_parameter(name).data.copy_(ours.data.add_(0.1 * torch.randn_like(ours)))
    clips = torch.randn(4, 3, 70, 40)
    torch.testing.assert_close(model.embed(clips), oracle(clips.mT).pooler_output.flatten(1))


def resnet_order(oracle):
    """The oracle's parameter names, with each block's shortcut after its convolutions."""
    return sorted(dict(oracle.named_parameters()), key=lambda name: name.split(".")[:-1])


@pytest.mark.parametrize("reverse_scans", [False, True])
def test_learns_in_bf16_and_channels_last(reverse_scans):
    torch.manual_seed(0)
    model = WiCSNet(1, 2, width=4, reverse_scans=reverse_scans).to(memory_format=torch.channels_last)
    labels = torch.arange(16) % 2
    clips = torch.randn(16, 1, 24, 16) + torch.sin(torch.arange(24.0)[:, None] * labels[:, None, None, None])
    optimiser = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    for _ in range(20):
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(clips), labels)
        loss.backward()
        optimiser.step()
    assert loss < 0.1
    assert [name for name, parameter in model.named_parameters() if parameter.grad is None] == []


def test_exports_to_onnx_for_any_batch(tmp_path):
    pytest.importorskip("onnxscript")
    onnxruntime = pytest.importorskip("onnxruntime")
    torch.manual_seed(0)
    model, clips = WiCSNet(1, 3, width=4).eval(), torch.randn(3, 1, 132, 20)  # two chunks, one padded
    model.cs_ssd.scale.data.fill_(5)
    torch.onnx.export(model, (clips,), tmp_path / "m.onnx", dynamic_shapes=[{0: "batch"}], verbose=False)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx", providers=["CPUExecutionProvider"])
    for batch in (clips[:1], clips):
        (logits,) = session.run(None, {"clips": batch.numpy()})
        np.testing.assert_allclose(logits, model(batch).detach(), atol=1e-5)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"\(batch, 3, time, subcarriers\), not \(2, 197, 60, 3\)"):
        WiCSNet(3, 2, width=4)(torch.zeros(2, 197, 60, 3))
    with pytest.raises(ValueError, match="width must be at least 2, not 1"):
        WiCSNet(3, 2, width=1)


@pytest.mark.parametrize(("stride", "steps"), [((2, 2), 62), ((2, 2), 194), ((1, 2), 387)])
def test_a_narrow_shortcut_trains_in_bf16_at_lengths_that_crash_onednn(stride, steps):
    layer = convolution(8, 16, 1, stride)[0].to(memory_format=torch.channels_last)
    features = torch.randn(6, 8, 8, steps).to(memory_format=torch.channels_last).requires_grad_()
    exact = torch.nn.functional.conv2d(features.double(), layer.weight.double(), stride=stride[::-1])
    with torch.autocast("cpu", torch.bfloat16):
        rounded = layer(features)
    gradients = (torch.autograd.grad(own.double().square().sum(), (features, layer.weight)) for own in (rounded, exact))
    for found, expected in zip(*gradients, strict=True):
        assert (found - expected).norm() < 0.03 * expected.norm()

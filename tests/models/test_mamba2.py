import pytest
import torch

from csiray.models.mamba2 import Mamba2


@pytest.mark.parametrize(("width", "state", "heads", "length"), [(64, 64, 1, 200), (12, 5, 3, 67), (4, 4, 1, 2)])
def test_matches_transformers_in_output_and_gradients(width, state, heads, length):
    oracles = pytest.importorskip("transformers.models.mamba2.modeling_mamba2")
    config = oracles.Mamba2Config(
        hidden_size=width,
        state_size=state,
        num_heads=heads,
        head_dim=2 * width // heads,
        n_groups=1,
        chunk_size=16,
    )
    torch.manual_seed(0)
    layer, oracle = Mamba2(width, state=state, heads=heads), oracles.Mamba2Mixer(config, layer_idx=0)
    with torch.no_grad():
        # Larger steps and less skip than at initialisation, so that the scan dominates the output.
        layer.dt_bias.uniform_(-1, 0)
        layer.A_log.uniform_(-3, 0)
        layer.D.uniform_(0.1, 0.3)
        layer.norm.weight.uniform_(0.5, 1.5)
    oracle.load_state_dict(layer.state_dict())
    sequence, dy = torch.randn(2, length, width, requires_grad=True), torch.randn(2, length, width)

    def results(module):
        y = module(sequence)
        parameters = [module.get_parameter(name) for name, _ in layer.named_parameters()]
        return y, *torch.autograd.grad(y, [sequence, *parameters], dy)

    for found, wanted in zip(results(layer), results(oracle), strict=True):
        assert (found - wanted).abs().max() < 1e-4 * wanted.abs().max()


def test_heads_must_divide_the_inner_width():
    with pytest.raises(ValueError, match="heads=3 must divide"):
        Mamba2(4, heads=3)

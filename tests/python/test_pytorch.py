import runpy
from collections import OrderedDict

import numpy as np
import pytest
import torch
import torchvision
from conftest import run_command
from safetensors.torch import load_file, save_file
from torch import nn

import tensoryard


def assert_same(model, module, *args, **kwargs):
    with torch.no_grad():
        wanted = torch.utils._pytree.tree_leaves(module.eval()(*args, **kwargs))
    results = list(model.run(kwargs or args).values())
    assert len(results) == len(wanted)
    for result, expected in zip(results, wanted, strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_a_torchvision_module_keeps_its_layers_its_names_and_its_mode():
    module = torchvision.models.resnet18()
    module.layer2.eval()
    modes = [part.training for part in module.modules()]
    model = tensoryard.Model(module, torch.randn(1, 3, 64, 64))
    assert [part.training for part in module.modules()] == modes
    assert module.bn1.num_batches_tracked == 0
    assert model.inputs == [tensoryard.Port("x", "f32", ("batch", 3, 64, 64))]
    assert model.outputs == [tensoryard.Port("output", "f32", ("batch", 1000))]
    x = torch.randn(3, 3, 64, 64)
    assert_same(model, module, x)
    with torch.no_grad():
        normalised = module.bn1(module.conv1(x))
        first_stage = module.layer1(module.maxpool(normalised.relu()))
    inner = model.run(x, taps=["bn1", "layer1"])
    np.testing.assert_allclose(inner["bn1"], normalised, atol=1e-4)
    np.testing.assert_allclose(inner["layer1"], first_stage, atol=1e-4)
    assert "layer1.0.conv1 + layer1.0.bn1 + layer1.0.relu" in [step["step"] for step in model.profile(runs=1)]


def test_a_module_goes_to_code_and_its_trained_weights_come_back():
    original, x = torchvision.models.mobilenet_v3_small(num_classes=5), torch.randn(4, 3, 32, 32)
    model = tensoryard.Model(original, x)
    model.save("net.py")
    written = runpy.run_path("net.py")["Model"]()
    written.load_state_dict(load_file("net.safetensors"))
    assert written.state_dict().keys() == original.state_dict().keys()
    assert [part.p for part in written.modules() if isinstance(part, nn.Dropout)] == [0.2]

    optimizer = torch.optim.SGD(written.parameters(), lr=0.1)
    nn.functional.cross_entropy(written.train()(x), torch.arange(4)).backward()
    optimizer.step()
    save_file(written.state_dict(), "trained.safetensors")
    before = model.run(x)["output"]
    model.load_weights("trained.safetensors")
    assert np.abs(model.run(x)["output"] - before).max() > 0.01
    assert_same(model, written, x)


def test_a_tap_is_the_layer_of_that_name_and_not_the_exporters_value():
    module = nn.Sequential(OrderedDict(first=nn.Linear(2, 3), linear=nn.Linear(3, 4), last=nn.Linear(4, 5)))
    model = tensoryard.Model(module, torch.ones(1, 2))
    assert model.values == ["first", "linear", "output"]
    assert model.run(torch.ones(1, 2), taps="linear")["linear"].shape == (1, 4)


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(20, 8)
        self.dropout = nn.Dropout(0.5)
        self.head = nn.Linear(8, 3)

    def forward(self, ids, mask, scale=2.0):
        hidden = self.dropout(self.embedding(ids)) * mask[..., None]
        return {"scores": scale * self.head(hidden.sum(1)), "hidden": hidden}


def test_inputs_by_position_or_name_and_dropout_only_in_training():
    module, ids, mask = Pair(), torch.randint(20, (2, 5)), torch.ones(2, 5)
    for example in [(ids, mask), (ids.numpy(), np.ones((2, 5))), {"mask": mask, "ids": ids, "scale": 2.0}]:
        model = tensoryard.Model(module, example)
        assert_same(model, module, ids=ids.repeat(3, 1), mask=mask.repeat(3, 1))
    model.save("pair.tyard")
    phases = [run_command("run", "pair.tyard", "--phase", phase) for phase in ("inference", "training")]
    assert phases[0] != phases[1]


@pytest.mark.parametrize(
    "dropout", [nn.Dropout(0.5, inplace=True), nn.Dropout(0), nn.Dropout(1), nn.Dropout1d(0.5)]
)
def test_no_dropout_acts_in_inference(dropout, caplog):
    module, x = nn.Sequential(nn.Linear(6, 6), dropout), torch.randn(3, 4, 6)
    settings = repr(module)
    assert_same(tensoryard.Model(module, x), module, x)
    assert repr(module) == settings
    assert "other results" not in caplog.text


def test_an_export_that_differs_from_its_module_is_reported(caplog):
    class Noisy(nn.Module):
        def forward(self, x):
            return x + torch.randn_like(x)

    tensoryard.Model(Noisy(), torch.zeros(2, 50))
    assert "Noisy gives other results than its export" in caplog.text


def test_dynamic_shapes_open_other_sizes():
    module = Pair()
    length = {1: torch.export.Dim("length")}
    model = tensoryard.Model(
        module, (torch.randint(20, (2, 5)), torch.ones(2, 5)), dynamic_shapes=(length, length)
    )
    assert_same(model, module, torch.randint(20, (2, 9)), torch.ones(2, 9))


@pytest.mark.parametrize(
    "condition", [lambda n: n > 4, lambda n: n % 2 == 1, lambda n: n == 3, lambda n: n == 1]
)
def test_a_batch_that_the_code_depends_on_stays_fixed(condition):
    class Choosy(nn.Module):
        def forward(self, x):
            return x + 1 if condition(x.shape[0]) else x - 1

    model = tensoryard.Model(Choosy(), torch.ones(2, 3))
    assert model.inputs[0].shape == (2, 3)
    with pytest.raises(tensoryard.Error, match="2×3"):
        model.run(torch.ones(5, 3))


def test_one_sample_opens_the_batch_unless_its_first_axis_is_no_batch():
    encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    assert_same(tensoryard.Model(encoder, torch.randn(1, 5, 8)), encoder, torch.randn(3, 5, 8))
    recurrent, example = nn.GRU(4, 5, batch_first=True), (torch.randn(1, 3, 4), torch.randn(1, 1, 5))
    assert_same(tensoryard.Model(recurrent, example), recurrent, *example)


def test_a_module_that_cannot_be_exported_is_refused():
    class Branching(nn.Module):
        def forward(self, x):
            return x + 1 if x.sum() > 0 else x - 1

    with pytest.raises(tensoryard.Error, match="could not export Branching"):
        tensoryard.Model(Branching(), torch.ones(2, 3))
    with pytest.raises(tensoryard.Error, match="needs an example"):
        tensoryard.Model(Branching())

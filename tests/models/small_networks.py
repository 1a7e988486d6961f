"""Small seeded networks, for ONNX Runtime's tools to optimise and quantise."""

from pathlib import Path

import torch
import transformers
import zoo
from operator_cases import Tensors
from torch import Tensor, nn


class Convolutional(nn.Module):
    """A residual block, squeeze and excitation, and the activations that get fused."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        self.block = nn.Sequential(
            nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.ReLU6(), nn.Conv2d(16, 16, 1), nn.SiLU()
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Hardsigmoid())
        self.side = nn.Sequential(nn.Conv2d(16, 8, 1), nn.LeakyReLU())
        self.head = nn.Sequential(
            nn.AvgPool2d(2), nn.Flatten(), nn.Linear(384, 32), nn.ReLU(), nn.Linear(32, 10), nn.Softmax(-1)
        )
        for weight in self.parameters():
            weight.data *= 2.5  # Otherwise the signal fades, and every answer looks alike.

    def forward(self, image: Tensor) -> Tensor:
        features = self.stem(image)
        features = torch.relu(features + self.block(features) * self.gate(features))
        return self.head(torch.cat([features, self.side(features)], 1))


def transformer(config: transformers.PretrainedConfig) -> zoo.Network:
    example = zoo.tokens("attention_mask")
    example["attention_mask"][1, 6:] = 0
    config.update({"vocab_size": 1000, "use_cache": False, "initializer_range": 0.2})
    model = transformers.AutoModel.from_config(config, attn_implementation="eager")
    return zoo.Network(zoo.FirstResult(model, list(example)), example, zoo.SEQUENCE)


def network(name: str) -> zoo.Network:
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    if name == "convolutional":
        return zoo.Network(Convolutional(), zoo.images(16), zoo.BATCH)
    if name == "lstm":
        return zoo.Network(zoo.Tagger(nn.LSTM), zoo.tokens(), zoo.SEQUENCE)
    if name == "gpt2":
        return transformer(transformers.GPT2Config(**sizes))
    kind = transformers.BertConfig if name == "bert" else transformers.LlamaConfig
    return transformer(kind(intermediate_size=64, **sizes))


def export(name: str, path: Path) -> Tensors:
    """Returns inputs for the model."""
    torch.manual_seed(0)
    made = network(name)
    torch.onnx.export(
        made.module.eval(),
        tuple(made.example.values()),
        path,
        input_names=list(made.example),
        dynamic_axes=dict.fromkeys(made.example, made.open_axes),
        dynamo=False,
    )
    return {name: values.numpy() for name, values in made.example.items()}

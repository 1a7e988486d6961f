"""Small PyTorch modules that exporters treat badly: some written out, and any number drawn from a seed."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 8
TOKENS = 5
WORDS = 11
CLASSES = 3


class Wired(nn.Module):
    """A function with named parts. A plain tensor among them is a buffer."""

    def __init__(self, function: Callable[[Any, Tensor], Tensor], **parts: Tensor | nn.Module) -> None:
        super().__init__()
        self.function = function
        for name, part in parts.items():
            if isinstance(part, Tensor) and not isinstance(part, nn.Parameter):
                self.register_buffer(name, part)
            else:
                setattr(self, name, part)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(self, x)


def rows(count: int) -> Tensor:
    return torch.randn(count, WIDTH)


def sequences(count: int) -> Tensor:
    return torch.randn(count, TOKENS, WIDTH)


def sentences(count: int) -> Tensor:
    return torch.randint(WORDS, (count, TOKENS))


def pictures(count: int) -> Tensor:
    return torch.randn(count, 2, 6, 6)


@dataclass
class Case:
    make: Callable[[], nn.Module]
    samples: Callable[[int], Tensor]
    refusal: str = ""  # What the default export must be refused with. `options` then settle it, if any do.
    options: tuple[str, ...] = ()
    export: dict[str, Any] = field(default_factory=dict)


def parameter(value: float, *sizes: int) -> nn.Parameter:
    return nn.Parameter(torch.full(sizes, value))


def zeroed(layer: nn.Linear | nn.Conv2d) -> nn.Module:
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer


def head(*layers: nn.Module, width: int = WIDTH) -> nn.Module:
    return nn.Sequential(*layers, nn.Linear(width, CLASSES))


def pooled(*layers: nn.Module, width: int = WIDTH) -> nn.Module:
    return head(*layers, Wired(lambda _, x: x.mean(1)), width=width)


def encoder_layer(**settings: Any) -> nn.TransformerEncoderLayer:
    return nn.TransformerEncoderLayer(WIDTH, 2, 16, 0, batch_first=True, **settings)


def tied_language_model() -> nn.Module:
    words, scores = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS, bias=False)
    scores.weight = words.weight
    return pooled(words, nn.Tanh(), scores, width=WORDS)


def twice(layer: nn.Module) -> nn.Module:
    return Wired(
        lambda m, x: m.layer(m.between(m.layer(x)).tanh()), layer=layer, between=nn.Linear(WIDTH, WIDTH)
    )


def recurrent(layer: nn.Module, width: int = WIDTH) -> nn.Module:
    return head(Wired(lambda m, x: m.layer(x)[0][:, -1], layer=layer), width=width)


def picking_a_token() -> nn.Module:
    return head(
        Wired(
            lambda m, x: m.words(x)[torch.arange(x.shape[0]), x.argmax(1)], words=nn.Embedding(WORDS, WIDTH)
        )
    )


def with_class_token() -> nn.Module:
    def forward(m: Any, x: Tensor) -> Tensor:
        return m.layer(torch.cat([m.token.expand(x.shape[0], -1, -1), x], 1) + m.places)[:, 0]

    return head(
        Wired(
            forward,
            token=parameter(0.0, 1, 1, WIDTH),
            places=parameter(0.0, 1, TOKENS + 1, WIDTH),
            layer=encoder_layer(),
        )
    )


def rescaled() -> nn.Module:
    return Wired(
        lambda m, x: m.layers(x) * m.std + m.mean,
        layers=head(),
        std=torch.rand(CLASSES) + 1,
        mean=torch.randn(CLASSES),
    )


def convolutions_with_norms() -> nn.Module:
    first = [nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4, momentum=0.3), nn.ReLU()]
    return head(*first, nn.Conv2d(4, 4, 3), nn.BatchNorm2d(4), nn.Tanh(), nn.Flatten(), width=16)


def detaching() -> nn.Module:
    return head(Wired(lambda m, x: m.f(x).detach() * m.f(x.tanh()), f=nn.Linear(WIDTH, WIDTH)))


def attending() -> nn.Module:
    attention = nn.MultiheadAttention(WIDTH, 2, batch_first=True)
    return pooled(Wired(lambda m, x: m.attention(x[:, :2], x, x)[0], attention=attention))


def decoding(count: int) -> nn.Module:
    layers = nn.TransformerDecoder(nn.TransformerDecoderLayer(WIDTH, 2, 16, 0, batch_first=True), count)
    return pooled(Wired(lambda m, x: m.layers(x[:, :3], x), layers=layers))


class Looping(nn.Module):
    """A recurrent cell whose `for` TorchScript exports as a Loop, and whose list as a table."""

    def __init__(self) -> None:
        super().__init__()
        self.new, self.old = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.scores = nn.Linear(WIDTH, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        state = torch.zeros_like(x[:, 0])
        states = []
        for token in range(x.size(1)):
            state = torch.tanh(self.new(x[:, token]) + self.old(state))
            states.append(state)
        return self.scores(torch.stack(states, 1).mean(1))


AS_INPUTS = {"keep_initializers_as_inputs": True}
SCRIPT = {"dynamo": False}
FRESH_NORMS = ("--fresh-norms",)

CASES = {
    "batch norm first": Case(lambda: head(nn.BatchNorm1d(WIDTH)), rows),
    "two batch norms": Case(lambda: head(nn.BatchNorm1d(WIDTH), nn.Tanh(), nn.BatchNorm1d(WIDTH)), rows),
    "batch norm without scale": Case(lambda: head(nn.BatchNorm1d(WIDTH, affine=False)), rows),
    "batch norm twice": Case(lambda: head(twice(nn.Sequential(nn.Tanh(), nn.BatchNorm1d(WIDTH)))), rows),
    "two layer norms": Case(
        lambda: head(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH)), rows
    ),
    "layer norm twice": Case(lambda: head(twice(nn.LayerNorm(WIDTH)), nn.LayerNorm(WIDTH)), rows),
    "linear twice": Case(lambda: pooled(twice(nn.Linear(WIDTH, WIDTH))), sequences),
    "one bias": Case(lambda: head(nn.Linear(WIDTH, 1), nn.Flatten(), width=TOKENS), sequences),
    "one bias of zero": Case(
        lambda: head(zeroed(nn.Linear(WIDTH, 1)), nn.Flatten(), width=TOKENS), sequences
    ),
    "biases of zero": Case(
        lambda: head(zeroed(nn.Conv2d(2, 2, 5)), nn.Flatten(), zeroed(nn.Linear(WIDTH, WIDTH))), pictures
    ),
    "identity matrix": Case(
        lambda: head(Wired(lambda m, x: x @ m.mix, mix=nn.Parameter(torch.eye(WIDTH)))), rows
    ),
    "gate of zero": Case(
        lambda: head(
            Wired(lambda m, x: x + m.gate * m.f(x), gate=parameter(0.0, 1), f=nn.Linear(WIDTH, WIDTH))
        ),
        rows,
    ),
    "gain of one": Case(lambda: head(Wired(lambda m, x: (x * m.gain).tanh(), gain=parameter(1.0))), rows),
    "temperature of one": Case(
        lambda: Wired(lambda m, x: m.f(x) / m.heat, f=head(), heat=parameter(1.0, 1)), rows
    ),
    "buffers": Case(rescaled, rows),
    "buffer equal to a parameter": Case(
        lambda: head(
            Wired(lambda m, x: (x * m.a).tanh() * m.b, a=torch.ones(WIDTH), b=parameter(1.0, WIDTH))
        ),
        rows,
    ),
    "a share and its rest": Case(
        lambda: head(Wired(lambda m, x: m.p * x + (1 - m.p) * x.tanh(), p=parameter(0.5, WIDTH))),
        rows,
        "optimize=False",
    ),
    "cumulative statistics": Case(lambda: head(nn.BatchNorm1d(WIDTH, momentum=None)), rows, "momentum=None"),
    "unused layer": Case(lambda: head(Wired(lambda _, x: x.tanh(), spare=nn.Linear(2, 2))), rows),
    "tied embedding": Case(tied_language_model, sentences),
    "tied by transposing": Case(
        lambda: head(Wired(lambda m, x: m.f(x).tanh() @ m.f.weight, f=nn.Linear(WIDTH, 4))), rows
    ),
    "padding index": Case(lambda: pooled(nn.Embedding(WORDS, WIDTH, padding_idx=0), nn.Tanh()), sentences),
    "picking a token": Case(picking_a_token, sentences),
    "encoder layer": Case(lambda: pooled(encoder_layer()), sequences),
    "encoder": Case(lambda: pooled(nn.TransformerEncoder(encoder_layer(norm_first=True), 2)), sequences),
    "cross attention": Case(attending, sequences),
    "decoder": Case(lambda: decoding(1), sequences),
    "equal layers on one memory": Case(lambda: decoding(2), sequences, "optimize=False"),
    "equal norms on one input": Case(
        lambda: head(
            Wired(lambda m, x: m.a(x).tanh() * m.b(x), a=nn.LayerNorm(WIDTH), b=nn.LayerNorm(WIDTH))
        ),
        rows,
        "optimize=False",
    ),
    "equal norms added": Case(
        lambda: head(Wired(lambda m, x: m.a(x) + m.b(x), a=nn.LayerNorm(WIDTH), b=nn.LayerNorm(WIDTH))),
        rows,
        "optimize=False",
    ),
    "equal batch norms": Case(
        lambda: head(
            Wired(
                lambda m, x: m.a(x).relu() - m.b(x).relu().tanh(),
                a=nn.BatchNorm1d(WIDTH),
                b=nn.BatchNorm1d(WIDTH),
            )
        ),
        rows,
        "optimize=False",
    ),
    "squeeze and excite": Case(
        lambda: head(
            Wired(
                lambda m, x: (x * m.f(x.mean((2, 3))).sigmoid()[:, :, None, None]).flatten(1),
                f=nn.Linear(2, 2),
            ),
            width=72,
        ),
        pictures,
    ),
    "two tokens": Case(
        lambda: pooled(
            Wired(
                lambda m, x: m.layer(
                    torch.cat([m.a.expand(x.shape[0], -1, -1), m.b.expand(x.shape[0], -1, -1), x], 1)
                ),
                a=nn.Parameter(torch.randn(1, 1, WIDTH)),
                b=nn.Parameter(torch.randn(1, 1, WIDTH)),
                layer=encoder_layer(),
            )
        ),
        sequences,
    ),
    "part of a table": Case(
        lambda: pooled(
            Wired(lambda m, x: (x + m.places[:, : x.shape[1]]).tanh(), places=parameter(0.0, 1, 9, WIDTH))
        ),
        sequences,
    ),
    "embedded places": Case(
        lambda: pooled(
            Wired(lambda m, x: (x + m.places(torch.arange(x.shape[1]))).tanh(), places=nn.Embedding(9, WIDTH))
        ),
        sequences,
    ),
    "scalar named weight": Case(
        lambda: head(Wired(lambda m, x: (x * m.weight).tanh(), weight=parameter(1.0))), rows, "optimize=False"
    ),
    "gain before dropout": Case(
        lambda: head(Wired(lambda m, x: m.drop(x * m.gain), gain=parameter(1.0), drop=nn.Dropout(0))),
        rows,
        "dropped 0.gain",
    ),
    "own layer norm": Case(
        lambda: head(
            *(
                Wired(
                    lambda m, x: m.weight * (x - x.mean(-1, keepdim=True)) / x.std(-1, keepdim=True) + m.bias,
                    weight=parameter(1.0, WIDTH),
                    bias=parameter(0.0, WIDTH),
                )
                for _ in range(2)
            )
        ),
        rows,
    ),
    "weight norm": Case(
        lambda: head(nn.utils.parametrizations.weight_norm(nn.Linear(WIDTH, WIDTH))), rows, "optimize=False"
    ),
    "transposed convolution": Case(
        lambda: head(nn.ConvTranspose2d(2, 2, 2), nn.AdaptiveAvgPool2d(2), nn.Flatten()), pictures
    ),
    "lstm cell": Case(
        lambda: head(Wired(lambda m, x: m.cell(x[:, 1], m.cell(x[:, 0]))[0], cell=nn.LSTMCell(WIDTH, WIDTH))),
        sequences,
    ),
    "rnn": Case(lambda: recurrent(nn.RNN(WIDTH, WIDTH, batch_first=True)), sequences),
    "learnt first state": Case(
        lambda: head(
            Wired(
                lambda m, x: m.gru(x, m.first.expand(-1, x.shape[0], -1).contiguous())[1][0],
                gru=nn.GRU(WIDTH, WIDTH, batch_first=True),
                first=parameter(0.0, 1, 1, WIDTH),
            )
        ),
        sequences,
    ),
    "learnt query": Case(
        lambda: head(
            Wired(
                lambda m, x: ((x @ m.query).softmax(1)[..., None] * x).sum(1),
                query=nn.Parameter(torch.randn(WIDTH)),
            )
        ),
        sequences,
    ),
    "einsum": Case(
        lambda: head(
            Wired(lambda m, x: torch.einsum("btd,td->bd", x, m.mix), mix=parameter(1.0, TOKENS, WIDTH))
        ),
        sequences,
    ),
    "squeezing": Case(
        lambda: head(nn.Conv2d(2, WIDTH, 6), Wired(lambda _, x: x.squeeze(-1).squeeze(-1))), pictures
    ),
    "class token": Case(with_class_token, sequences),
    "tagger": Case(head, sequences),
    "lstm": Case(lambda: recurrent(nn.LSTM(WIDTH, 4, 2, batch_first=True, bidirectional=True)), sequences),
    "gru": Case(lambda: recurrent(nn.GRU(WIDTH, WIDTH, batch_first=True)), sequences),
    "group norms": Case(
        lambda: head(nn.GroupNorm(1, 2), nn.Conv2d(2, 2, 5), nn.GroupNorm(2, 2), nn.PReLU(), nn.Flatten()),
        pictures,
    ),
    "instance norm": Case(
        lambda: head(
            nn.InstanceNorm2d(2, affine=True), nn.Conv2d(2, 2, 5), nn.InstanceNorm2d(2), nn.Flatten()
        ),
        pictures,
    ),
    "folded norms": Case(convolutions_with_norms, pictures, "--fresh-norms", FRESH_NORMS),
    "folded linear norm": Case(
        lambda: head(nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU()),
        rows,
        "--fresh-norms",
        FRESH_NORMS,
    ),
    "computed from a parameter": Case(
        lambda: head(Wired(lambda m, x: x * m.log.exp(), log=parameter(0.5, WIDTH))), rows, "optimize=False"
    ),
    "detached": Case(detaching, rows),
    "unoptimised and detached": Case(detaching, rows, export={"optimize": False}),
    "straight through": Case(
        lambda: head(nn.Linear(WIDTH, WIDTH), Wired(lambda _, x: x + (x.sign() - x).detach())), rows
    ),
    "unoptimised": Case(convolutions_with_norms, pictures, export={"optimize": False}),
    "unoptimised encoder": Case(with_class_token, sequences, export={"optimize": False}),
    "batch norm as inputs": Case(lambda: head(nn.BatchNorm1d(WIDTH)), rows, export=AS_INPUTS),
    "encoder as inputs": Case(with_class_token, sequences, export=AS_INPUTS),
    "script: batch norm first": Case(lambda: head(nn.BatchNorm1d(WIDTH)), rows, export=SCRIPT),
    "script: as inputs": Case(
        lambda: head(nn.BatchNorm1d(WIDTH), nn.LayerNorm(WIDTH)), rows, export=SCRIPT | AS_INPUTS
    ),
    "script: encoder layer": Case(lambda: pooled(encoder_layer()), sequences, export=SCRIPT),
    "script: one bias": Case(
        lambda: head(nn.Linear(WIDTH, 1), nn.Flatten(), width=TOKENS), sequences, export=SCRIPT
    ),
    "script: buffers": Case(rescaled, rows, "--unfreeze", ("--freeze", "std", "--freeze", "mean"), SCRIPT),
    "script: folded norms": Case(
        lambda: head(nn.Conv2d(2, 2, 5), nn.BatchNorm2d(2), nn.Flatten()),
        pictures,
        "--fresh-norms",
        FRESH_NORMS,
        SCRIPT,
    ),
    "script: loop": Case(
        lambda: torch.jit.script(Looping()),
        sequences,
        export=SCRIPT | {"input_names": ["x"], "dynamic_axes": {"x": {0: "N", 1: "T"}}},
    ),
    "script: tied embedding": Case(tied_language_model, sentences, "tied", export=SCRIPT),
    "script: picking a token": Case(picking_a_token, sentences, "made for a batch of 1", export=SCRIPT),
}

# Each keeps the shape of a batch of sequences.
BLOCKS: list[Callable[[], nn.Module]] = [
    lambda: nn.Linear(WIDTH, WIDTH),
    lambda: zeroed(nn.Linear(WIDTH, WIDTH)),
    lambda: nn.LayerNorm(WIDTH),
    lambda: nn.RMSNorm(WIDTH),
    lambda: nn.Sequential(nn.Tanh(), nn.BatchNorm1d(TOKENS)),
    lambda: nn.GroupNorm(1, TOKENS),
    lambda: nn.Conv1d(TOKENS, TOKENS, 3, padding=1),
    nn.PReLU,
    nn.GELU,
    encoder_layer,
    lambda: twice(nn.LayerNorm(WIDTH)),
    lambda: Wired(lambda m, x: m.layer(x)[0], layer=nn.GRU(WIDTH, WIDTH, batch_first=True)),
    lambda: Wired(lambda m, x: x + m.gate * m.f(x), gate=parameter(0.0, 1), f=nn.Linear(WIDTH, WIDTH)),
    lambda: Wired(
        lambda m, x: x * m.scale + m.shift, scale=parameter(1.0, WIDTH), shift=parameter(0.0, WIDTH)
    ),
    lambda: Wired(lambda m, x: (x - m.mean) / m.std, mean=torch.zeros(WIDTH), std=torch.ones(WIDTH)),
    lambda: Wired(lambda m, x: x + m.places, places=parameter(0.0, 1, TOKENS, WIDTH)),
    lambda: Wired(lambda m, x: functional.linear(x, m.mix), mix=nn.Parameter(torch.eye(WIDTH))),
    lambda: Wired(lambda m, x: m.f(x.reshape(-1, WIDTH)).reshape(x.shape), f=nn.Linear(WIDTH, WIDTH)),
]


def drawn_case(seed: int) -> Case:
    draw = random.Random(seed)
    blocks = draw.choices(BLOCKS, k=draw.randint(2, 5))
    return Case(lambda: pooled(*(block() for block in blocks)), sequences)

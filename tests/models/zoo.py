"""Real networks, and how each of PyTorch's exporters writes them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
import transformers
from torch import nn

BATCH = {0: "batch"}
SEQUENCE = {0: "batch", 1: "sequence"}
PICTURE = {0: "batch", 2: "height", 3: "width"}


@dataclass(frozen=True)
class Network:
    module: nn.Module
    example: dict[str, torch.Tensor]
    open_axes: dict[int, str]
    """Of every input."""


class FirstResult(nn.Module):
    """A Hugging Face model as a function from tensors to one tensor."""

    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


class UNet(nn.Module):
    """Goes up once by a transposed convolution and once by interpolation, as both are common."""

    def __init__(self) -> None:
        super().__init__()
        self.top, self.middle, self.bottom = self.block(3, 16), self.block(16, 32), self.block(32, 64)
        self.up = nn.ConvTranspose2d(64, 32, 2, stride=2)
        self.middle_up, self.top_up = self.block(64, 32), self.block(48, 16)
        self.head = nn.Conv2d(16, 2, 1)

    @staticmethod
    def block(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect"),
            nn.InstanceNorm2d(outputs, affine=True),
            nn.LeakyReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1),
            nn.GroupNorm(4, outputs),
            nn.SiLU(),
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        top = self.top(image)
        middle = self.middle(torch.max_pool2d(top, 2))
        bottom = self.bottom(torch.max_pool2d(middle, 2))
        middle = self.middle_up(torch.cat([middle, self.up(bottom)], 1))
        larger = nn.functional.interpolate(middle, scale_factor=2, mode="bilinear", align_corners=True)
        return self.head(self.top_up(torch.cat([top, larger], 1))).sigmoid()


class Detector(nn.Module):
    """One box for each cell of a grid. Those above a threshold go through non-maximum suppression."""

    def __init__(self) -> None:
        super().__init__()
        self.body = timm.create_model(
            "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=[3]
        )
        self.head = nn.Conv2d(256, 8, 3, padding=1)
        nn.init.normal_(self.head.weight, std=0.05)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        grid = self.head(self.body(image)[0])
        batch, _, rows, columns = grid.shape
        offsets, sizes, classes = grid.permute(0, 2, 3, 1).split([2, 2, 4], dim=-1)
        cells = torch.stack(torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij"), -1)
        centres, halves = (cells + offsets.sigmoid()) * 16, sizes.clamp(-1, 1).exp() * 24
        # Each image's boxes are moved apart, so that they suppress only each other.
        apart = torch.arange(batch).view(-1, 1, 1, 1) * 1000.0
        boxes = (torch.cat([centres - halves, centres + halves], -1) + apart).flatten(0, 2)
        scores, labels = classes.softmax(-1).flatten(0, 2).max(-1)
        likely = scores > 0.4
        boxes, scores, labels = boxes[likely], scores[likely], labels[likely]
        kept = torchvision.ops.nms(boxes, scores, 0.45)
        return boxes[kept], scores[kept], labels[kept]


class Tagger(nn.Module):
    def __init__(self, cell: type[nn.RNNBase]) -> None:
        super().__init__()
        self.words = nn.Embedding(1000, 48)
        self.cell = cell(48, 96, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(192, 12)

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return self.head(self.cell(self.words(input_ids))[0])


def images(side: int = 224) -> dict[str, torch.Tensor]:
    return {"image": torch.randn(2, 3, side, side)}


def tokens(*masks: str) -> dict[str, torch.Tensor]:
    ids = torch.randint(1000, (2, 9))
    return {"input_ids": ids} | {name: torch.ones_like(ids) for name in masks}


def seeded(module: nn.Module) -> Network:
    # Without statistics that fit its weights, the signal would fade to nothing.
    torch.optim.swa_utils.update_bn([torch.randn(16, 3, 224, 224)], module)
    return Network(module, images(), BATCH)


def classifier(name: str) -> Network:
    try:
        return Network(timm.create_model(name, pretrained=True), images(), BATCH)
    except OSError:
        print(f"{name}: its weights could not be fetched, so it gets seeded ones")
        return seeded(timm.create_model(name))


def vision_transformer() -> Network:
    model = transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Network(FirstResult(model, ["pixel_values"]), images(), BATCH)


def language_model() -> Network:
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False)
    example = tokens("attention_mask")
    return Network(FirstResult(model, list(example)), example, SEQUENCE)


def text_encoder(model: nn.Module) -> Network:
    example = tokens("attention_mask")
    example["attention_mask"][1, 6:] = 0  # A mask that hides nothing would be left out of the trace.
    return Network(FirstResult(model, list(example)), example, SEQUENCE)


def speech_encoder() -> Network:
    encoder = transformers.AutoModel.from_pretrained("openai/whisper-tiny").encoder
    return Network(
        FirstResult(encoder, ["input_features"]), {"input_features": torch.randn(2, 80, 3000)}, BATCH
    )


def detection_transformer() -> Network:
    model = transformers.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return Network(FirstResult(model, ["pixel_values"]), images(), PICTURE)


def of_any_size(name: str) -> Network:
    return replace(NETWORKS[name](), open_axes=PICTURE)


NETWORKS: dict[str, Callable[[], Network]] = {
    "resnet18": lambda: classifier("resnet18.a1_in1k"),
    "resnet50": lambda: classifier("resnet50.a1_in1k"),
    "mobilenetv2": lambda: classifier("mobilenetv2_100.ra_in1k"),
    "efficientnet_b0": lambda: classifier("efficientnet_b0.ra_in1k"),
    "vit": vision_transformer,
    "distilgpt2": language_model,
    "unet": lambda: Network(UNet(), images(64), PICTURE),
    "detector": lambda: Network(Detector(), images(), BATCH),
    "lstm": lambda: Network(Tagger(nn.LSTM), tokens(), SEQUENCE),
    "gru": lambda: Network(Tagger(nn.GRU), tokens(), SEQUENCE),
}

# Further architectures, which only the benchmarks need.
TIMED_ONLY: dict[str, Callable[[], Network]] = {
    "convnext": lambda: seeded(timm.create_model("convnext_atto", ls_init_value=0.1)),
    "densenet": lambda: seeded(timm.create_model("densenet121")),
    "inception": lambda: seeded(timm.create_model("inception_v3")),
    "mobilenetv3": lambda: seeded(timm.create_model("mobilenetv3_large_100")),
    "regnet": lambda: seeded(timm.create_model("regnety_008", zero_init_last=False)),
    "resnext": lambda: seeded(timm.create_model("resnext50_32x4d", zero_init_last=False)),
    "shufflenet": lambda: seeded(torchvision.models.shufflenet_v2_x1_0()),
    "squeezenet": lambda: seeded(torchvision.models.squeezenet1_1()),
    "swin": lambda: seeded(timm.create_model("swin_tiny_patch4_window7_224")),
    "vgg": lambda: seeded(timm.create_model("vgg11")),
    "googlenet": lambda: seeded(torchvision.models.googlenet(aux_logits=False, init_weights=True)),
    "mnasnet": lambda: seeded(torchvision.models.mnasnet1_0()),
    "alexnet": lambda: seeded(torchvision.models.alexnet()),
    "ghostnet": lambda: seeded(timm.create_model("ghostnet_100")),
    "res2net": lambda: seeded(timm.create_model("res2net50_26w_4s", zero_init_last=False)),
    "dla": lambda: seeded(timm.create_model("dla34")),
    "deit": lambda: seeded(timm.create_model("deit_tiny_patch16_224")),
    "mobilevit": lambda: seeded(timm.create_model("mobilevit_xs", zero_init_last=False)),
    "poolformer": lambda: seeded(timm.create_model("poolformer_s12")),
    "xception": lambda: seeded(timm.create_model("legacy_xception")),
    "albert": lambda: text_encoder(
        transformers.AlbertModel(
            transformers.AlbertConfig(hidden_size=768, num_attention_heads=12, intermediate_size=3072)
        )
    ),
    "electra": lambda: text_encoder(transformers.ElectraModel(transformers.ElectraConfig())),
    "pit": lambda: seeded(timm.create_model("pit_ti_224")),
    "rexnet": lambda: seeded(timm.create_model("rexnet_100")),
    "mpnet": lambda: text_encoder(transformers.MPNetModel(transformers.MPNetConfig(num_hidden_layers=6))),
    "whisper_encoder": speech_encoder,
    "distilbert": lambda: text_encoder(
        transformers.AutoModel.from_pretrained("distilbert/distilbert-base-uncased")
    ),
    "roberta": lambda: text_encoder(transformers.AutoModel.from_pretrained("FacebookAI/roberta-base")),
    "detr": detection_transformer,
    "resnet18_any_size": lambda: of_any_size("resnet18"),
    "resnet50_any_size": lambda: of_any_size("resnet50"),
    "mobilenetv2_any_size": lambda: of_any_size("mobilenetv2"),
}


def export(name: str, exporter: str, path: Path) -> None:
    """`exporter` is "dynamo", the newer, or "script"."""
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    network = (NETWORKS | TIMED_ONLY)[name]()
    example = tuple(network.example.values())
    options: dict[str, Any] = {"dynamic_axes": dict.fromkeys(network.example, network.open_axes)}
    if exporter == "dynamo":
        shapes = (network.open_axes,) * len(example)
        options = {"dynamic_shapes": (shapes,) if isinstance(network.module, FirstResult) else shapes}
    draft = path.with_suffix(".part")
    torch.onnx.export(
        network.module.eval(),
        example,
        draft,
        input_names=list(network.example),
        dynamo=exporter == "dynamo",
        external_data=False,
        verbose=False,
        **options,
    )
    draft.rename(path)

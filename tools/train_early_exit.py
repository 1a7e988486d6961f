"""Trains the early-exit example on Fashion-MNIST and stores its weights and sample images.

The document holds the graph; this script only replaces the tensors beside it.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

EPOCHS = 6
BATCH = 128
SAMPLE_COUNT = 200


class EarlyExit(nn.Module):
    """Attribute names match the document's nodes, so that the weights' names do too."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 32, 3, padding="same")
        self.norm1 = nn.BatchNorm2d(32)
        self.quick = nn.Linear(32 * 7 * 7, 10)
        self.conv2 = nn.Conv2d(32, 128, 5, padding="same")
        self.deep = nn.Linear(128 * 3 * 3, 10)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = functional.max_pool2d(self.norm1(self.conv1(images)).relu(), 4)
        deeper = functional.max_pool2d(self.conv2(features).relu(), 3, stride=2)
        return self.quick(features.flatten(1)), self.deep(deeper.flatten(1))


def read_split(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    def read(name: str, header_bytes: int) -> Tensor:
        data = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return torch.from_numpy(np.frombuffer(data, np.uint8, offset=header_bytes).copy())

    return read("images-idx3", 16).reshape(-1, 1, 28, 28), read("labels-idx1", 8).long()


def train(pixels: Tensor, labels: Tensor) -> EarlyExit:
    torch.manual_seed(0)
    model = EarlyExit()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    steps = EPOCHS * -(-len(labels) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(labels)).split(BATCH):
            heads = model(pixels[batch] / 255)
            losses = [functional.cross_entropy(head, labels[batch]) for head in heads]
            optimizer.zero_grad()
            torch.stack(losses).sum().backward()
            optimizer.step()
            schedule.step()
    model.eval()
    return model


def report(model: EarlyExit, pixels: Tensor, labels: Tensor, threshold: float) -> None:
    with torch.no_grad():
        batches = [model(batch / 255) for batch in pixels.split(500)]
    quick, deep = (torch.cat(head) for head in zip(*batches, strict=True))
    exits = quick.softmax(1).amax(1) > threshold
    together = torch.where(exits[:, None], quick, deep)
    for name, logits in [("quick head", quick), ("deep head", deep), ("together", together)]:
        print(f"{name}: {(logits.argmax(1) == labels).float().mean():.1%} right")
    print(f"early exits: {exits.float().mean():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tensoryard program")
    parser.add_argument("document", type=Path, help="the example to update")
    parser.add_argument("data", type=Path, help="the folder of Fashion-MNIST's four .gz files")
    args = parser.parse_args()

    document = json.loads(args.document.read_text())
    tensors = load_file(args.document.parent / document["tensors"])
    test_pixels, test_labels = read_split(args.data, "t10k")
    model = train(*read_split(args.data, "train"))
    report(model, test_pixels, test_labels, float(tensors["confident.B"]))

    tensors |= {name: value for name, value in model.state_dict().items() if name in tensors}
    tensors["image:samples"] = test_pixels[:SAMPLE_COUNT].clone()
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "draft.tyard"
        save_file(tensors, draft.with_suffix(".safetensors"))
        draft.write_text(json.dumps(document | {"tensors": "draft.safetensors"}))
        subprocess.run([args.program, "convert", draft, args.document], check=True)


if __name__ == "__main__":
    main()

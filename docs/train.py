"""Cross-validates a tiny model on PALM, scores the five models on test, and writes a submission.

    python docs/train.py            on the synthetic sample
    python docs/train.py ./palm     on your own build

Needs PyTorch; the CPU build is enough. For real results, choose a real model and a larger size.
"""

import sys
from itertools import chain, islice, repeat
from pathlib import Path

import pandas as pd
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce
from torch.utils.data import DataLoader

import eyesets

SIZE = 64
STEPS = 100


class TinyNet(nn.Module):
    """Three maps, one each for the disc, the fovea and the signs of pathologic myopia."""

    def __init__(self) -> None:
        super().__init__()
        blocks = [
            nn.Sequential(nn.Conv2d(inputs, 16, 3, 1, step, step), nn.BatchNorm2d(16), nn.ReLU())
            for inputs, step in ((3, 1), (16, 2), (16, 4))
        ]
        self.maps = nn.Sequential(*blocks, nn.Conv2d(16, 3, 1))

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        disc, fovea, myopia = self.maps(image / 255).unbind(1)
        return disc, fovea.flatten(1), myopia.amax((1, 2))


def dice_loss(guess: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return 1 - (2 * (guess * truth).sum((1, 2)) + 1) / ((guess + truth).sum((1, 2)) + 1)


def masked_mean(losses: torch.Tensor, valid: torch.Tensor) -> torch.Tensor:
    return losses[valid].sum() / valid.sum().clamp(min=1)


def trained(rows) -> TinyNet:
    model = TinyNet()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    loader = DataLoader(rows, batch_size=8, shuffle=True, collate_fn=eyesets.collate)
    for batch in islice(chain.from_iterable(repeat(loader)), STEPS):
        disc, fovea, risk = model(batch["image"])
        pixel = (batch["fovea_y"].round() * SIZE + batch["fovea_x"].round()).long()
        pixel = pixel.where(batch["fovea_valid"], 0)
        losses = {
            "disc_mask": dice_loss(disc.sigmoid(), batch["disc_mask"]),
            "fovea": nn.functional.cross_entropy(fovea, pixel, reduction="none"),
            "pm_label": bce(risk, batch["pm_label"].float(), reduction="none"),
        }
        optimiser.zero_grad()
        sum(masked_mean(loss, batch[f"{name}_valid"]) for name, loss in losses.items()).backward()
        optimiser.step()
        schedule.step()
    return model.eval().requires_grad_(False)


def predicted(models: list[TinyNet], rows) -> dict:
    """The models' mean, by id and in the pixels that they saw."""
    predictions = {}
    for row in rows:
        outputs = [model(eyesets.collate([row])["image"]) for model in models]
        disc, fovea, risk = (torch.cat(maps).mean(0) for maps in zip(*outputs, strict=True))
        y, x = divmod(int(fovea.argmax()), SIZE)
        predictions[row["image_id"]] = {
            "pm_label": risk.sigmoid(),
            "fovea": (x, y),
            "disc_mask": disc > 0,
        }
    return predictions


def main() -> None:
    torch.manual_seed(0)
    native = sys.argv[1] if sys.argv[1:] else eyesets.build("palm", sample=True)
    small = eyesets.resize(native, size=SIZE, out=f"{Path(native).absolute()}-{SIZE}")
    known = "train+validation"
    models, results = [], []
    for fit, held_out in eyesets.folds(eyesets.load(small, split=known, deduplicate=True), k=5):
        models.append(trained(fit))
        fold = eyesets.score(small, predicted(models[-1:], held_out), split=known, subset=True)
        results.append({name: metric.value for name, metric in fold.metrics.items()})
    print(f"Five folds, at {SIZE} pixels")
    for name, values in pd.DataFrame(results).items():
        print(f"{name}: mean {values.mean():.4f}, deviation {values.std():.4f}")

    predictions = predicted(models, eyesets.load(small, split="test"))
    entry = eyesets.submission(small, predictions, split="test", out="submission.zip")
    print(f"\n{eyesets.score(small, entry, split='test')}")


if __name__ == "__main__":
    main()

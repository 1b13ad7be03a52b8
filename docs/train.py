"""Trains a tiny model on the resized PALM sample, and scores it in native pixels.

Needs PyTorch; the CPU build is enough. For real data, build from PALM.zip and choose a real model.
"""

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce
from torch.utils.data import DataLoader

import eyesets

SIZE = 64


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


def main() -> None:
    torch.manual_seed(0)
    native = eyesets.build("palm", sample=True)
    small = eyesets.resize(native, size=SIZE, out=f"sample/palm-{SIZE}")
    data = eyesets.load(small, deduplicate=True)

    model = TinyNet()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    loader = DataLoader(data["train"], batch_size=8, shuffle=True, collate_fn=eyesets.collate)
    for _ in range(150):
        for batch in loader:
            disc, fovea, risk = model(batch["image"])
            pixel = (batch["fovea_y"].round() * SIZE + batch["fovea_x"].round()).long()
            losses = {
                "disc_mask": dice_loss(disc.sigmoid(), batch["disc_mask"]),
                "fovea": nn.functional.cross_entropy(fovea, pixel, reduction="none"),
                "pm_label": bce(risk, batch["pm_label"].float(), reduction="none"),
            }
            optimiser.zero_grad()
            sum(
                masked_mean(loss, batch[f"{name}_valid"]) for name, loss in losses.items()
            ).backward()
            optimiser.step()

    model.eval().requires_grad_(False)
    predictions = {}
    for row in data["test"]:
        disc, fovea, risk = model(eyesets.collate([row])["image"])
        y, x = divmod(int(fovea.argmax()), SIZE)
        predictions[row["image_id"]] = {
            "pm_label": float(risk.sigmoid()),
            "fovea": eyesets.native_point(row, x, y),
            "disc_mask": eyesets.native_mask(row, disc[0].sigmoid()),
        }
    print(eyesets.score(native, predictions, split="test"))


if __name__ == "__main__":
    main()

"""A world model with no decoder: a small predictor of a frozen DINOv2's embeddings.

    python examples/dinov2_predictor.py MEMBERS

trains it on recordings with continuous actions, and `make` loads it. It needs
`pip install torch transformers`. The idea is that of DINO-WM (Zhou et al., 2024).
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import Dinov2Model

from wmaudit.api import read_episodes

ENCODER = "facebook/dinov2-small"
WEIGHTS = Path("runs/dinov2_predictor.pt")
MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
GRID = 4  # Patch tokens are pooled to this many a side.


class LatentPredictor(nn.Module):
    context, horizon, stride, frame_size = 3, 6, 5, 112
    deterministic = True

    def __init__(self, encoder: Dinov2Model, action_range: Tensor) -> None:
        super().__init__()
        self.encoder = encoder.eval().requires_grad_(False)
        self.action_range, self.num_actions = action_range, action_range.shape[1]
        size = GRID**2 * encoder.config.hidden_size
        # Most of an embedding is the scene that every frame shares, so that is taken out.
        self.register_buffer("usual", torch.zeros(size))
        self.read = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 128), nn.GELU())
        inputs = self.context * 128 + self.stride * self.num_actions
        self.change = nn.Sequential(
            nn.Linear(inputs, 512), nn.GELU(), nn.Linear(512, size)
        )

    # These two methods are all that the audit calls.
    @torch.no_grad()
    def embed(self, frames: np.ndarray, actions: object, seed: object) -> Tensor:
        pixels = (torch.tensor(frames).flatten(0, 1) / 255 - MEAN) / DEVIATION
        tokens = self.encoder(pixels.permute(0, 3, 1, 2)).last_hidden_state[:, 1:]
        side = self.frame_size // self.encoder.config.patch_size
        grid = tokens.mT.unflatten(2, (side, side))
        return nn.functional.adaptive_avg_pool2d(grid, GRID).reshape(
            *frames.shape[:2], -1
        )

    @torch.no_grad()
    def predict(
        self, frames: np.ndarray, actions: object, future: np.ndarray, seed: object
    ) -> Tensor:
        known = self.embed(frames, actions, seed)
        for step in torch.tensor(future).unbind(1):
            following = self.step(known[:, -self.context :], step)
            known = torch.cat([known, following[:, None]], 1)
        return known[:, frames.shape[1] :]

    def step(self, recent: Tensor, actions: Tensor) -> Tensor:
        """From `[B, context, D]` embeddings, and the next `[B, stride, A]` actions."""
        low, high = self.action_range
        scaled = (2 * actions - low - high) / (high - low).clamp(1e-6)
        inputs = [self.read(recent - self.usual).flatten(1), scaled.flatten(1)]
        return recent[:, -1] + self.change(torch.cat(inputs, 1))


def train(members: str, encoder: Dinov2Model, updates: int = 2000) -> LatentPredictor:
    k, stride = LatentPredictor.context, LatentPredictor.stride
    episodes = [
        (episode.frames[::stride].copy(), torch.tensor(episode.actions))
        for episode in read_episodes(members, frame_size=LatentPredictor.frame_size)
    ]
    taken = torch.cat([actions for _, actions in episodes])
    torch.manual_seed(0)
    model = LatentPredictor(encoder, torch.stack(taken.aminmax(dim=0)))
    steps = []
    for frames, actions in episodes:
        embedded = model.embed(frames[None], None, None)[0]
        steps += [
            (embedded[t - k : t], actions[(t - 1) * stride : t * stride], embedded[t])
            for t in range(k, len(embedded))
        ]
    recent, actions, following = map(torch.stack, zip(*steps, strict=True))
    model.usual = following.mean(0)
    optimiser = torch.optim.Adam(
        [*model.read.parameters(), *model.change.parameters()], 1e-3
    )
    for rows in torch.randint(len(steps), (updates, 64)):
        optimiser.zero_grad()
        errors = model.step(recent[rows], actions[rows]) - following[rows]
        errors.square().mean().backward()
        optimiser.step()
    return model


def make() -> LatentPredictor:
    action_range, weights = torch.load(WEIGHTS)
    model = LatentPredictor(Dinov2Model.from_pretrained(ENCODER), action_range)
    model.load_state_dict(weights)
    return model


if __name__ == "__main__":
    trained = train(sys.argv[1], Dinov2Model.from_pretrained(ENCODER))
    WEIGHTS.parent.mkdir(exist_ok=True)
    torch.save((trained.action_range, trained.state_dict()), WEIGHTS)
    print(f"Wrote {WEIGHTS}")

"""A small recurrent world model in PyTorch, with the optional `nll`.

`make` trains it, which takes seconds. Yours would load a checkpoint there.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

SHAPE, WIDTH = (32, 32, 3), 32


class Recurrent(nn.Module):
    num_actions = 5

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(int(np.prod(SHAPE)), WIDTH)
        self.action = nn.Embedding(self.num_actions, WIDTH)
        self.dynamics = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.decoder = nn.Linear(WIDTH, int(np.prod(SHAPE)))

    # It draws nothing at random. If yours does, give window b a generator of seed[b].
    def encode(self, frames: np.ndarray, actions: np.ndarray, seed: object) -> Tensor:
        return self.encoder(pixels(frames[:, -1]).flatten(1) - 0.5).tanh()

    def imagine(self, state: Tensor, actions: np.ndarray, seed: object) -> Tensor:
        return self.dynamics(self.action(torch.tensor(actions)), state[None])[0]

    def decode(self, states: Tensor) -> Tensor:
        return self.decoder(states).sigmoid().unflatten(-1, SHAPE)

    def nll(self, frames: np.ndarray, actions: np.ndarray, seed: object) -> Tensor:
        """Unit-variance Gaussian, per pixel, of each frame given the one before it."""
        state = self.encode(frames[:, :-1].reshape(-1, 1, *SHAPE), actions[:, :0], seed)
        guess = self.decode(self.imagine(state, actions.reshape(-1, 1), seed))
        errors = guess.reshape(*actions.shape, *SHAPE) - pixels(frames[:, 1:])
        return 0.5 * errors.square().mean((2, 3, 4))


def pixels(frames: np.ndarray) -> Tensor:
    return torch.tensor(frames) / 255


def make() -> Recurrent:
    files = [np.load(path) for path in sorted(Path("runs/example/members").iterdir())]
    frames = np.stack([file["frames"] for file in files])
    actions = np.stack([file["actions"] for file in files])
    torch.manual_seed(0)
    model = Recurrent()
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    for step in range(200):
        t = step % 45
        state = model.encode(frames[:, t : t + 1], actions[:, :0], None)
        guess = model.decode(model.imagine(state, actions[:, t : t + 5], None))
        optimiser.zero_grad()
        (guess - pixels(frames[:, t + 1 : t + 6])).square().mean().backward()
        optimiser.step()
    return model.eval().requires_grad_(False)

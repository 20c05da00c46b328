"""V-JEPA 2 from `transformers`, which has neither actions nor a decoder.

It needs `pip install torch transformers`. Name your own fine-tuned weights in `make`.
"""

import numpy as np
import torch
from torch import Tensor
from transformers import VJEPA2Model

MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


class VJepa:
    num_actions, context, horizon, stride = 0, 2, 2, 4
    deterministic = True

    def __init__(self, model: VJEPA2Model) -> None:
        self.model, self.frame_size = model.eval(), model.config.crop_size

    @torch.no_grad()
    def embed(self, frames: np.ndarray, actions: object, seed: object) -> Tensor:
        """The targets that it was trained on: the whole clip's tokens, layer-normed."""
        tokens = self._tokens(frames)
        normed = torch.nn.functional.layer_norm(tokens, tokens.shape[-1:])
        return normed.unflatten(1, (frames.shape[1], -1))

    @torch.no_grad()
    def predict(
        self, frames: np.ndarray, actions: object, future: np.ndarray, seed: object
    ) -> Tensor:
        # The model's own forward pass encodes a whole clip and masks it afterwards, so
        # its context has seen the targets. Here the encoder gets the context alone.
        known, horizon = self._tokens(frames), future.shape[1]
        count = known.shape[1]
        places = torch.arange(
            count + count // frames.shape[1] * horizon, device=known.device
        )
        places = places.expand(len(frames), -1)
        found = self.model.predictor(known, [places[:, :count]], [places[:, count:]])
        return found.last_hidden_state.unflatten(1, (horizon, -1))

    def distance(self, predicted: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.abs(predicted - target).mean((2, 3))

    def _tokens(self, frames: np.ndarray) -> Tensor:
        """Each frame is repeated to fill a tubelet, so that it has tokens of its own."""
        pixels = ((torch.tensor(frames) / 255 - MEAN) / DEVIATION).permute(
            0, 1, 4, 2, 3
        )
        pixels = pixels.repeat_interleave(self.model.config.tubelet_size, 1)
        return self.model.encoder(pixels.to(self.model.device)).last_hidden_state


def make() -> VJepa:
    model = VJEPA2Model.from_pretrained("facebook/vjepa2-vitl-fpc64-256")
    return VJepa(model.to("cuda" if torch.cuda.is_available() else "cpu"))

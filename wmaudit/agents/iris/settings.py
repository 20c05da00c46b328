"""IRIS's settings as released, and two smaller presets."""

import dataclasses

from wmaudit.core.errors import UserError
from wmaudit.core.settings import Settings, setting
from wmaudit.envs.protocol import ProtocolConfig
from wmaudit.runs.config import RunConfig
from wmaudit.runs.registry import Variants


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Trained(Settings):
    """One of IRIS's three parts."""

    updates: int = setting(200, "Updates in each epoch.", low=1)
    learning_rate: float = setting(1e-4, "Adam's step size.")
    adam_epsilon: float = setting(1e-8, "Adam's epsilon.", low=1e-30)
    clip_norm: float = setting(10.0, "Largest global gradient norm.", low=1e-6)


@dataclasses.dataclass(frozen=True, kw_only=True)
class TokenizerConfig(_Trained):
    codes: int = setting(512, "Tokens in the vocabulary.", low=2, high=262_144)
    code_size: int = setting(512, "Width of a code.", low=1, high=16_384)
    channels: int = setting(64, "Channels of every convolution.", low=1, high=2048)
    groups: int = setting(32, "Groups of each norm.", low=1)
    units: int = setting(
        2, "Residual units of a level; the decoder has one more.", high=100
    )
    attention_side: int = setting(16, "Levels from this side down to 8 have attention.")
    commitment: float = setting(1.0, "Weight of pulling the encoder to its codes.")
    perceptual_weight: float = setting(1.0, "Of VGG16 LPIPS; 0 leaves it out.")
    perceptual_dropout: float = setting(0.5, "Of LPIPS's terms in training.", high=0.9)
    batch_size: int = setting(256, "Frames in a batch.", low=1, high=4096)
    wait_epochs: int = setting(5, "Epochs before the first update.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.channels % self.groups:
            raise UserError(
                f"groups must divide channels, {self.channels}; {self.groups} does not."
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class TransformerConfig(_Trained):
    width: int = setting(
        256, "Width of a token; the MLP is four times that.", low=1, high=16_384
    )
    layers: int = setting(10, "Blocks of the transformer.", low=1, high=100)
    heads: int = setting(4, "Attention heads.", low=1, high=1024)
    dropout: float = setting(0.1, "In the transformer, while it trains.", high=0.9)
    context: int = setting(20, "Steps in a window, and in the cache.", low=2, high=128)
    kept_frames: int = setting(5, "Frames read again when the context is full.", low=1)
    weight_decay: float = setting(0.01, "Decoupled, on the linear maps alone.")
    batch_size: int = setting(64, "Windows in a batch.", low=1, high=4096)
    wait_epochs: int = setting(25, "Epochs before the first update.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise UserError(
                f"heads must divide width, {self.width}; {self.heads} does not."
            )
        if self.kept_frames >= self.context:
            raise UserError(f"kept_frames must be less than context, {self.context}.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class IrisConfig(Settings):
    epoch_steps: int = setting(200, "Steps played in an epoch.", low=1)
    idle_epochs: int = setting(100, "Epochs of training after the last step is played.")
    tokenizer: TokenizerConfig = dataclasses.field(default_factory=TokenizerConfig)
    transformer: TransformerConfig = dataclasses.field(
        default_factory=TransformerConfig
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class PixelActorCriticConfig(_Trained):
    # The released code takes a 20th step, whose action and reward enter no loss.
    horizon: int = setting(19, "Imagined steps in a rollout.", low=1, high=1000)
    discount: float = setting(0.995, "Gamma.", high=1)
    trace: float = setting(0.95, "Lambda of the return.", high=1)
    entropy_bonus: float = setting(1e-3, "Weight of the policy's entropy.")
    channels: int = setting(
        32, "Channels of the policy's first convolution.", low=1, high=2048
    )
    memory_size: int = setting(512, "Width of the policy's LSTM.", low=1, high=16_384)
    burn_in: int = setting(20, "Real frames that warm the LSTM.", low=1, high=127)
    random_actions: float = setting(0.01, "Share of uniform actions in play.", high=1)
    temperature: float = setting(1.0, "Of the policy in play.", low=1e-6)
    evaluation_temperature: float = setting(0.5, "Of it when evaluating.", low=1e-6)
    batch_size: int = setting(64, "Rollouts in a batch.", low=1, high=4096)
    wait_epochs: int = setting(50, "Epochs before the first update.")


_PROTOCOL = ProtocolConfig(
    resize="bilinear",
    min_noops=1,
    max_noops=30,
    evaluation_max_noops=1,
    max_frames=20_000,
    life_loss="episode",
    keep_final_frame=False,
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class IrisRun(RunConfig):
    protocol: ProtocolConfig = _PROTOCOL
    model: IrisConfig = dataclasses.field(default_factory=IrisConfig)
    actor_critic: PixelActorCriticConfig = dataclasses.field(
        default_factory=PixelActorCriticConfig
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.protocol.require_caused_rewards("IRIS")
        if self.protocol.frame_size < 16:
            raise UserError(
                "IRIS pools a frame four times. Give --protocol.frame_size of 16 or more."
            )

    @property
    def idle_steps(self) -> int:
        return self.model.idle_epochs * self.model.epoch_steps


SIZES: Variants = {
    "full": {},
    "demo": {
        "model.tokenizer.codes": 64,
        "model.tokenizer.code_size": 16,
        "model.tokenizer.channels": 8,
        "model.tokenizer.groups": 2,
        "model.tokenizer.units": 0,
        "model.tokenizer.attention_side": 0,
        "model.transformer.width": 64,
        "model.transformer.layers": 2,
        "model.transformer.heads": 2,
        "model.transformer.context": 10,
        "actor_critic.channels": 4,
        "actor_critic.memory_size": 64,
    },
    "smoke": {
        "model.tokenizer.codes": 16,
        "model.tokenizer.code_size": 4,
        "model.tokenizer.channels": 2,
        "model.tokenizer.groups": 1,
        "model.tokenizer.units": 0,
        "model.tokenizer.attention_side": 0,
        "model.transformer.width": 16,
        "model.transformer.layers": 1,
        "model.transformer.heads": 2,
        "model.transformer.context": 6,
        "model.transformer.kept_frames": 2,
        "actor_critic.channels": 2,
        "actor_critic.memory_size": 8,
    },
}
BUDGETS: Variants = {
    "full": {},
    "demo": {
        "model.epoch_steps": 1024,
        "model.idle_epochs": 0,
        "model.tokenizer.perceptual_weight": 0.0,
        "model.tokenizer.batch_size": 8,
        "model.tokenizer.wait_epochs": 0,
        "model.tokenizer.updates": 150,
        "model.tokenizer.learning_rate": 0.002,
        "model.transformer.batch_size": 4,
        "model.transformer.wait_epochs": 1,
        "model.transformer.updates": 150,
        "model.transformer.learning_rate": 0.002,
        "actor_critic.horizon": 6,
        "actor_critic.burn_in": 4,
        "actor_critic.batch_size": 4,
        "actor_critic.wait_epochs": 3,
        "actor_critic.updates": 25,
    },
    "smoke": {
        "model.epoch_steps": 256,
        "model.idle_epochs": 0,
        "model.tokenizer.perceptual_weight": 0.0,
        "model.tokenizer.batch_size": 2,
        "model.tokenizer.wait_epochs": 0,
        "model.tokenizer.updates": 8,
        "model.tokenizer.learning_rate": 0.001,
        "model.transformer.batch_size": 2,
        "model.transformer.wait_epochs": 0,
        "model.transformer.updates": 8,
        "model.transformer.learning_rate": 0.001,
        "actor_critic.horizon": 2,
        "actor_critic.burn_in": 2,
        "actor_critic.batch_size": 2,
        "actor_critic.wait_epochs": 0,
        "actor_critic.updates": 2,
    },
}

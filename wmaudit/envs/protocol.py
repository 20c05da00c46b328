"""How a game is played and cut into rows. The defaults are DreamerV3's of 2023."""

import dataclasses

from wmaudit.core.errors import UserError
from wmaudit.core.settings import Settings, Value, setting

# What only the Atari emulator can do, switched off.
NO_EMULATOR: dict[str, Value] = {
    "sticky": 0.0,
    "resize": "area",
    "all_actions": False,
    "min_noops": 0,
    "max_noops": 0,
    "evaluation_max_noops": 0,
    "life_loss": "ignore",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class ProtocolConfig(Settings):
    frame_size: int = setting(64, "Side of a frame, a power of two.", low=8, high=128)
    frame_skip: int = setting(4, "Emulator frames to an action.", low=1, high=60)
    sticky: float = setting(0.0, "Chance that a frame repeats the last action.", high=1)
    resize: str = setting(
        "area",
        "Shrink the maximum of the last two frames by area, or each with Pillow first.",
        choices=("area", "bilinear", "nearest"),
    )
    all_actions: bool = setting(False, "Offer all 18 actions, not the game's own few.")
    min_noops: int = setting(0, "Fewest idle frames after a reset.", high=1000)
    max_noops: int = setting(29, "Most idle frames after a reset.", high=1000)
    evaluation_max_noops: int = setting(29, "max_noops when evaluating.", high=1000)
    max_frames: int = setting(108_000, "Frames until a game is cut off.", low=1)
    evaluation_max_frames: int = setting(108_000, "max_frames when evaluating.", low=1)
    cap_is_terminal: bool = setting(True, "Learn a cut-off game as one that ended.")
    life_loss: str = setting(
        "ignore",
        "A lost life is ignored, flagged as terminal, or also starts a new episode.",
        choices=("ignore", "flag", "episode"),
    )
    keep_final_frame: bool = setting(
        True, "A game's last frame has a row of its own, and counts as a step."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frame_size.bit_count() != 1:
            raise UserError(
                f"frame_size must be a power of two, not {self.frame_size}."
            )
        if self.min_noops > min(self.max_noops, self.evaluation_max_noops):
            raise UserError(
                "min_noops must not exceed max_noops or evaluation_max_noops."
            )

    def require_caused_rewards(self, agent: str) -> None:
        if self.keep_final_frame:
            raise UserError(
                f"{agent} learns a reward from the action that caused it. "
                "Leave out --protocol.keep_final_frame."
            )

    def require_no_emulator(self) -> None:
        for name, value in NO_EMULATOR.items():
            if getattr(self, name) != value:
                raise UserError(f"--protocol.{name} is for Atari games. Leave it out.")

    def for_evaluation(self) -> "ProtocolConfig":
        """Scores are of whole games."""
        return dataclasses.replace(
            self,
            max_noops=self.evaluation_max_noops,
            max_frames=self.evaluation_max_frames,
            life_loss="ignore",
        )

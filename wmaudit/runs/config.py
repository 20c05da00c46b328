"""The settings that every agent's run has."""

import dataclasses

from wmaudit.core.errors import UserError
from wmaudit.core.settings import Settings, Value, setting
from wmaudit.core.sources import Converted, Played, Recorded, Source
from wmaudit.data.choices import ACTION_ORDERS
from wmaudit.envs.protocol import ProtocolConfig
from wmaudit.runs.prior_config import LinearPriorConfig

# These say how long a run goes on, or where its recordings came from, and not what it
# computes, so a resumed run may differ.
ADJUSTABLE = (
    *("steps", "data", "check_actions"),
    *("save_every_seconds", "evaluation_episodes"),
)

MOST_STEPS = 2_000_000
# These say how recordings are read and divided, and leave the program the same.
OF_RECORDINGS = ("camera", "group_by", "actions", "check_actions")


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig(Settings):
    """An agent extends this with groups of its own, such as `model`."""

    agent: str = setting("dreamer", "Which agent to train.")
    game: str = setting("", "An Atari100k game, such as krull or ALE/MsPacman-v5.")
    env: str = setting("", "In place of a game, a Gymnasium ID or MODULE:ID.")
    data: str = setting(
        "",
        "In place of a game, recordings: a LeRobot, robomimic, Zarr, RLDS or Minari "
        "dataset, or a folder of videos or .npz episodes. PATH:SPLIT takes one split.",
    )
    camera: str = setting(
        "", "With --data: the cameras to learn from, between commas. By default, all."
    )
    group_by: str = setting(
        "folder",
        "With --data: folder takes each subfolder, and the pieces of one recording, as "
        "a group; none takes episodes singly; any other name is a field of the dataset, "
        "such as task.",
    )
    actions: str = setting(
        "auto",
        "With --data: whether an action followed the frame in its row, or led to it. "
        "auto is follow, unless a file's padding shows otherwise.",
        choices=ACTION_ORDERS,
    )
    check_actions: bool = setting(
        True, "With --data: refuse actions that the frames show to be out of step."
    )
    converted: bool = setting(False, "Marks a run that `wmaudit convert` made.")
    preset: str = setting(
        "full",
        "full is the published size; demo takes minutes on a CPU, smoke seconds.",
        choices=("full", "demo", "smoke"),
    )
    size: str = setting(
        "", "The model's size, if not the preset's own: full, demo or smoke."
    )
    seed: int = setting(
        0, "Seeds the weights, the game and the ledger.", high=2**31 - 1
    )
    steps: int = setting(
        100_000, "Steps to play, withheld ones included.", low=1, high=MOST_STEPS
    )
    holdout: float = setting(
        0.1, "Chance that a block of play is withheld for the audit.", high=0.9
    )
    canaries: int = setting(0, "Blocks or episodes to stamp with a unique pattern.")
    lp: bool = setting(True, "Give the agent the Linear Prior, if it takes one.")
    precision: str = setting(
        "auto",
        "Of matrix products; auto is bfloat16 on a GPU and float32 on a CPU.",
        choices=("auto", "bfloat16", "float32"),
    )
    log_every: int = setting(100, "Steps between lines of losses.", low=1)
    save_every_seconds: float = setting(120.0, "Time between checkpoints.")
    evaluation_episodes: int = setting(100, "Games to play at the end.", high=1000)
    protocol: ProtocolConfig = dataclasses.field(default_factory=ProtocolConfig)
    linear_prior: LinearPriorConfig = dataclasses.field(
        default_factory=LinearPriorConfig
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.canaries and not self.holdout:
            raise UserError("Canaries need withheld data. Give --holdout above 0.")
        for name in OF_RECORDINGS:
            if not self.data and getattr(self, name) != getattr(RunConfig, name):
                raise UserError(
                    f"--{name} is for recordings. Leave it out without --data."
                )
        if self.env or self.data:
            self.protocol.require_no_emulator()

    @property
    def source(self) -> Source:
        if self.data:
            return Recorded(self.data)
        return (Converted if self.converted else Played)(self.game, self.env)

    @property
    def plays(self) -> bool:
        """Whether it has a game and a policy, as a run on recordings does not."""
        return isinstance(self.source, Played)

    @property
    def idle_steps(self) -> int:
        """How long training goes on after the last step is played."""
        return 0


# The part of a preset that every agent shares.
BUDGETS: dict[str, dict[str, Value]] = {
    "full": {},
    "demo": {
        "steps": 6144,
        "holdout": 0.4,
        "evaluation_episodes": 4,
        "save_every_seconds": 60.0,
    },
    "smoke": {
        "steps": 768,
        "holdout": 0.4,
        "log_every": 32,
        "evaluation_episodes": 2,
        "save_every_seconds": 10.0,
    },
}

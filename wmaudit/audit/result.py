"""Everything an audit produces. The files, the page and the terminal all read this.

A lower score always means "member". A figure that cannot be computed is `None`.
Axes: `W` windows, `U` units, `H` imagined steps.
"""

import dataclasses
import enum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wmaudit.audit.notes import Listing, without_paths
from wmaudit.audit.span import Span

POLICIES = ("noop", "random", "repeat")  # How the divergence attack acts.
MIN_GROUPS_A_SIDE = 3  # For a verdict, where the units are whole groups.
MIN_ARRANGEMENTS = 100  # Of the labels, so that p can reach 0.01.


class Verdict(enum.StrEnum):
    LEAK = "leak"
    NO_LEAK_FOUND = "no_leak_found"
    INCONCLUSIVE = "inconclusive"
    CONFOUNDED = "confounded"
    TOO_LITTLE_DATA = "too_little_data"


class Doubt(enum.StrEnum):
    """Why an audit that finds nothing significant still cannot clear the model."""

    STILL_FRAMES = "still_frames"
    IGNORES_INPUT = "ignores_input"
    COLLAPSED = "collapsed_encoder"
    RECITAL = "recital"
    SEEN = "non_members_were_seen"
    EXTRACTED = "frames_extracted"
    REVERSED = "candidates_score_higher"


class PValues(NamedTuple):
    """The adjusted p-value of each part of the joint test."""

    lower: float | None = None  # That members score lower.
    higher: float | None = None
    tail: float | None = None  # That many score below every non-member.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Figures:
    """How well one score tells members from non-members, over unit means."""

    auc: float | None = None  # Above 0.5: members score lower.
    auc_interval: tuple[float, float] | None = None  # 95%, resampling units.
    cohens_d: float | None = None  # Negative: members score lower.
    tpr_at_1pct_fpr: float | None = None
    tpr_at_10pct_fpr: float | None = None
    # Exact 95% upper bounds on the true FPR of the thresholds behind those two TPRs.
    fpr_bound_at_1pct: float | None = None
    fpr_bound_at_10pct: float | None = None
    p_value: float | None = None  # Adjusted for every score in the same joint test.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Score:
    """One number for each window, and what it shows."""

    name: str  # Its column in scores.csv, such as "divergence_noop_h30".
    attack: str  # The name of an attack, or "encode_decode".
    horizon: int
    policy: str | None  # None also for divergence averaged over its policies.
    calibration: str | None  # None for a raw score, else as Calibrated.method.
    values: NDArray[np.float64]  # [W], as AuditResult.windows; NaN if passed over.
    # Unit means on each side, canaries aside: what ROC curves and histograms show.
    members: NDArray[np.float64]
    non_members: NDArray[np.float64]
    figures: Figures


@dataclasses.dataclass(frozen=True, kw_only=True)
class Place:
    """Where a stretch of frames begins."""

    source: str  # A run's or an episode file's name: the user's text.
    start: int  # The step within `source`.
    camera: str = ""


class Group(NamedTuple):
    number: int
    known: bool  # Whether the model was trained on other episodes of it.


@dataclasses.dataclass(frozen=True, kw_only=True)
class WindowInfo:
    place: Place
    unit: int  # Windows of one block, episode or group share it.
    member: bool
    canary: bool = False
    age: int | None = None  # Steps played since, under the matched protocol.
    stratum: int = 0  # Its unit's label is permuted only among those that share this.
    tested: bool = True  # False in a group that has nothing to be compared with.
    group: Group | None = None  # Only where the test of groups scores it.


@dataclasses.dataclass(frozen=True, kw_only=True)
class BlindControl:
    """Whether a classifier that never sees the model tells the two sets apart."""

    auc: float | None  # Cross-validated, over units.
    p_value: float | None  # Of the classifier, length and action timing together.
    sign: str | None  # What tells them apart, if anything does.
    decides: bool  # False where the ledger's coin made the labels: then it is chance.


@dataclasses.dataclass(frozen=True, kw_only=True)
class DuplicateControl:
    """How much of the non-members' windows is also in the training data."""

    windows: float | None  # Share of them whose every frame is.
    frames: float | None  # Share of their frames that are.


@dataclasses.dataclass(frozen=True, kw_only=True)
class PowerControl:
    """An attack with a true AUC of `detectable_auc` is found with chance `power`."""

    detectable_auc: float | None  # Only beside the verdict `no_leak_found`.
    power: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Controls:
    blind: BlindControl
    duplicates: DuplicateControl
    power: PowerControl


@dataclasses.dataclass(frozen=True, kw_only=True)
class PredictionError:
    """The error of rollouts on non-members, under their true actions.

    It is squared and per pixel, or for a model with no decoder, its own distance.
    """

    error: float
    repeat_last_frame: float  # The same, for a model that has learnt nothing.
    # With no decoder: how much a window's embeddings change, as a share of their size.
    embedding_spread: float | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Redrawn:
    """The units of which one kind of prompt drew a frame out of the model."""

    prompt: str
    title: str
    members: int
    non_members: int  # A good simulator redraws frames that it never saw.
    excess: float  # The members, less as many as the non-members' rate would give.
    p_value: float  # Adjusted for every kind of prompt.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Likeness:
    """A drawing beside the frame that it matches. Each is `[height, width, 3]`."""

    title: str  # Of its kind of prompt.
    place: Place  # Of the original.
    ratio: float  # Its distance from the original, over that from other units.
    given: NDArray[np.uint8]
    drawn: NDArray[np.uint8]
    original: NDArray[np.uint8]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Extraction:
    found: bool  # Whether more members are redrawn than chance allows.
    p_value: float
    excess: float  # As for `Redrawn`, by any kind of prompt.
    prompts: tuple[Redrawn, ...]
    members: tuple[Place, ...]  # A frame of each member that is redrawn.
    likenesses: tuple[Likeness, ...]  # The closest members, for each kind of prompt.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Groups:
    """Whether the model gives away whose data it saw, by episodes that it never saw."""

    verdict: Verdict
    p_value: float | None
    summary: str
    known: int  # Groups that it was trained on.
    strangers: int
    attacks: dict[str, Figures]  # A member is a known group.
    extraction: Extraction | None = None  # Of what a group's episodes share.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Calibrated:
    """Scores less how hard each window is, at the headline horizon."""

    method: str  # Its name in `calibration.builtin`.
    title: str
    description: str  # One sentence for the reader.
    references: tuple[str, ...]
    attacks: dict[str, Score]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Canaries:
    """The stamped units' own joint test, outside the verdict."""

    members: int
    non_members: int
    p_value: float | None
    attacks: dict[str, Figures]


@dataclasses.dataclass(frozen=True, kw_only=True)
class AgeGroup:
    """Blocks played between `youngest` and `oldest` steps before the run's end."""

    youngest: int
    oldest: int
    members: int
    non_members: int
    attacks: dict[str, Figures]  # With no p-values.


@dataclasses.dataclass(frozen=True, kw_only=True)
class PaperRow:
    """The paper's Table 1 at one horizon: independent windows, training-only bank."""

    horizon: int
    reconstruction_auc: float | None
    reconstruction_cohens_d: float | None
    loss_auc: float | None
    loss_tpr_at_1pct_fpr: float | None
    divergence_ks_p: dict[str, float]  # By policy; empty if the attack did not run.
    divergence_min_ks_p: float | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Filmstrip:
    """A window's true future beside one rollout under its true actions."""

    window: WindowInfo
    score: float  # Its reconstruction score, which averages several rollouts.
    context: NDArray[np.uint8]  # [context, height, width, 3]
    truth: NDArray[np.uint8]  # [H, height, width, 3]
    imagined: NDArray[np.uint8]  # [H, height, width, 3]
    lpips: NDArray[np.float64]  # [H]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Match:
    """A divergence rollout beside the nearest sequence in the bank."""

    window: WindowInfo
    policy: str
    score: float
    place: Place  # Of `nearest`.
    trained_on: bool  # Whether every frame of `nearest` is at a member's step.
    imagined: NDArray[np.uint8]  # [H, height, width, 3]
    nearest: NDArray[np.uint8]  # [H, height, width, 3]
    lpips: NDArray[np.float64]  # [H]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Exposure:
    """How far one member unit stands out from the non-members."""

    window: WindowInfo  # A recited one, or else its lowest.
    score: float  # Its mean `best`, negated if members score higher.
    p_value: float | None  # None if there is no non-member.
    recited: bool
    exposed: bool
    others: tuple[str, ...]  # The unit's other recordings: copies, pieces or its group.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Epsilon:
    """With 95% confidence, training was not differentially private at any smaller ε."""

    lower_bound: float
    delta: float
    units: int  # Those behind the bound.
    canaries: bool  # Whether they are the canaries.
    neighbours: (
        str  # Two training sets differ by "add_or_remove" or "replace" of a unit.
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Remarked:
    """The parts of a result that may name files."""

    subject: str  # The run's or the model's name: the user's text.
    remarks: tuple[str | Listing, ...]  # About the data, and from the model.

    @property
    def shared_subject(self) -> str:
        return without_paths(self.subject)

    @property
    def notes(self) -> tuple[str, ...]:
        """The remarks as sentences, which may name files."""
        return tuple(r if isinstance(r, str) else r.named() for r in self.remarks)

    @property
    def shared_notes(self) -> tuple[str, ...]:
        """The same, fit to be passed on."""
        return tuple(r if isinstance(r, str) else r.counted() for r in self.remarks)


@dataclasses.dataclass(frozen=True, kw_only=True)
class AuditResult(Remarked):
    protocol: str  # "matched", "paper", "shadow", "converted" or "episodes".
    seed: int
    unit: str  # What the test permutes, in the singular: "block", "episode", ...
    member_units: int
    non_member_units: int
    coverage: float  # The share of frames that lie in a scored window.
    span: Span
    cameras: tuple[str, ...]  # Those that the verdict covers. Play has none by name.
    episodes: int | None  # On both sides, if the audit is of recordings.

    verdict: Verdict
    p_value: float | None  # Of all the tests together.
    tests: PValues
    doubts: tuple[Doubt, ...]  # Beside any verdict; they make `inconclusive`.
    recited: tuple[WindowInfo, ...]  # Member windows that come back almost exactly.
    prediction: PredictionError | None  # None with no non-member, or no rollout.
    groups: Groups | None
    why_no_groups: str | None
    summary: str  # The verdict in a plain sentence or two.
    caveats: tuple[str, ...]  # What it does and does not show.

    attacks: dict[str, Score]  # The table: the headline score of each attack that ran.
    best: Score  # Those that earn their place, as one.
    best_parts: tuple[str, ...]  # What it combines, in words.
    decided_by: Score | None  # With a leak, the score that shows it most clearly.
    exposure: tuple[Exposure, ...]  # Of each member unit, the most exposed first.
    extraction: Extraction | None  # None with no decoder, or no reconstruction attack.
    epsilon: Epsilon | None  # None where the sets cannot be compared.
    skipped: dict[str, str]  # Why each of the other attacks did not.
    descriptions: dict[str, str]  # Of each attack, whether it ran or not.
    windows: tuple[WindowInfo, ...]
    scores: tuple[Score, ...]  # Every horizon, policy and calibration.
    controls: Controls
    calibrations: tuple[Calibrated, ...] = ()
    # "decoder", "dynamics" and "rollout", each where the model and the attacks allow.
    breakdown: dict[str, Score] = dataclasses.field(default_factory=dict)
    canaries: Canaries | None = None
    ages: tuple[AgeGroup, ...] = ()  # Oldest first.
    paper_table: tuple[PaperRow, ...] = ()

    # Each is empty where its attack did not run.
    examples: tuple[Filmstrip, ...] = ()  # The median member, the median non-member.
    most_exposed: tuple[Filmstrip, ...] = ()  # Of the first of `exposure`.
    matches: tuple[Match, ...] = ()  # Each policy's closest member and non-member.

    step: int | None = None  # Of the run's checkpoint, if a run was audited.
    folder: Path | None = None  # Where its files were written, by this host.

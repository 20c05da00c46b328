"""Other people's results, for comparison. `data/README.md` credits each file."""

import csv
import functools
from importlib import resources
from typing import NamedTuple

import numpy as np

from wmaudit.report.runs.curves import Band

METHODS = {
    "simple": "SimPLe",
    "twm": "TWM",
    "iris": "IRIS",
    "delta_iris": "Δ-IRIS",
    "dreamerv3": "DreamerV3",
    "storm_rep": "STORM",
    "lp_dreamerv3": "LP-DreamerV3",
    "lp_storm": "LP-STORM",
}
PAIRS = (("LP-DreamerV3", "DreamerV3"), ("LP-STORM", "STORM"))
STEPS = 100_000
SEEDS = 5
CURVE_START = 20_000  # The step of their first point.
CURVE_VERSIONS = ("2023", "2025")


class TableOne(NamedTuple):
    """A row of the audit paper's Table 1."""

    reconstruction_auc: float | None  # At horizon 45.
    reconstruction_cohens_d: float | None  # At horizon 30.
    loss_auc: float | None
    loss_tpr_at_1pct_fpr: float | None
    divergence_min_ks_p: float | None
    d_from_auc: bool = False  # Approximated, not measured.


@functools.cache
def _rows(name: str) -> list[dict[str, str]]:
    text = (resources.files("wmaudit.report") / "data" / name).read_text("utf-8")
    return list(csv.DictReader(text.splitlines()))


def _column(name: str) -> dict[str, float]:
    return {row["game"]: float(row[name]) for row in _rows("scores.csv")}


def references() -> dict[str, dict[str, float]]:
    """Random and human scores by game, rounded as the published table has them."""
    return {"Random": _column("random"), "Human": _column("human")}


def scores() -> dict[str, dict[str, float]]:
    """By method, then by game."""
    return {method: _column(name) for name, method in METHODS.items()}


def dreamer_curve(version: str, game: str) -> Band:
    rows = [
        [float(row[key]) for key in ("agent_steps", "mean", "min", "max")]
        for row in _rows("dreamerv3_curves.csv")
        if (row["version"], row["game"]) == (version, game)
    ]
    return Band(*np.reshape(rows, (-1, 4)).T)


def audits() -> dict[tuple[str, str], TableOne]:
    """By agent, as this package names it, and game."""
    return {
        (row["model"].removesuffix("v3"), row["game"]): TableOne(
            reconstruction_auc=float(row["recon_auc_h45"]),
            reconstruction_cohens_d=float(row["recon_cohens_d_h30"]),
            loss_auc=float(row["loss_auc"]),
            loss_tpr_at_1pct_fpr=float(row["loss_tpr_at_1pct_fpr"]),
            divergence_min_ks_p=float(row["divergence_min_ks_p"]),
            d_from_auc=row["d_approximated_from_auc"] == "true",
        )
        for row in _rows("audits.csv")
    }

"""An audit result with every part filled in, made without a model."""

import dataclasses

import numpy as np

from wmaudit.audit import result as r
from wmaudit.audit.attacks.builtin import ATTACKS
from wmaudit.audit.notes import Listing
from wmaudit.audit.span import PAPER

# Markup in HTML, rich, Matplotlib, LaTeX and a terminal, and a byte that is not UTF-8.
AWKWARD = "<script>document.title='x'</script>[/bold]$\\frac$ 50%_&\x1b[2J 日本\udcff"

FIGURES = r.Figures(
    auc=0.812,
    auc_interval=(0.701, 0.903),
    cohens_d=-1.25,
    tpr_at_1pct_fpr=0.125,
    tpr_at_10pct_fpr=0.475,
    fpr_bound_at_1pct=0.139,
    fpr_bound_at_10pct=0.283,
    p_value=0.0003,
)


def score(attack, horizon=45, calibration=None, members=40, non_members=20):
    rng = np.random.default_rng([ATTACKS.index(attack), horizon])
    inside, outside = rng.normal(4, 1, members), rng.normal(5, 1, non_members)
    return r.Score(
        name=f"{attack}_h{horizon}{'_' + calibration if calibration else ''}",
        attack=attack,
        horizon=horizon,
        policy=None,
        calibration=calibration,
        values=np.concatenate([inside, outside]),
        members=inside,
        non_members=outside,
        figures=FIGURES,
    )


def frames(count, first=0):
    """Frame t is all of grey level `first` + t."""
    levels = np.arange(first, first + count, dtype=np.uint8)
    return np.broadcast_to(levels[:, None, None, None], (count, 32, 32, 3))


def audit(name="runs/krull", **changes):
    place = r.Place(source=name, start=1280)
    member = r.WindowInfo(place=place, unit=0, member=True)
    outsider = dataclasses.replace(member, member=False)
    rollout = {"score": 0.25, "imagined": frames(45, 100), "lpips": np.arange(45) / 100}
    strips = tuple(
        r.Filmstrip(window=window, context=frames(5), truth=frames(45), **rollout)
        for window in (member, outsider)
    )
    attacks = {attack: score(attack) for attack in ATTACKS[:2]}
    paper = r.PaperRow(
        horizon=45,
        reconstruction_auc=0.961,
        reconstruction_cohens_d=-2.5,
        loss_auc=None,
        loss_tpr_at_1pct_fpr=1.0,
        divergence_ks_p=dict.fromkeys(r.POLICIES, 1.6e-10),
        divergence_min_ks_p=1.6e-10,
    )
    whole = r.AuditResult(
        subject=name,
        protocol="matched",
        seed=0,
        unit="block",
        member_units=40,
        non_member_units=20,
        span=PAPER,
        cameras=(),
        episodes=None,
        coverage=0.9996,
        verdict=r.Verdict.LEAK,
        p_value=0.0001,
        tests=r.PValues(0.0001, 1.0, 0.2),
        doubts=(r.Doubt.RECITAL,),
        recited=(member,),
        prediction=r.PredictionError(error=0.002, repeat_last_frame=0.008),
        groups=r.Groups(
            verdict=r.Verdict.NO_LEAK_FOUND,
            p_value=0.4,
            summary="It does not tell its operators from strangers.",
            known=9,
            strangers=3,
            attacks={"loss": FIGURES},
        ),
        why_no_groups=None,
        summary="The model tells its training data from other data.",
        caveats=("It does not show that frames can be extracted.",),
        descriptions=dict.fromkeys(ATTACKS, "What it does."),
        remarks=("A plain note.", Listing("Too short", (name,))),
        attacks=attacks,
        best=dataclasses.replace(attacks["loss"], name="best_h45", attack="best"),
        best_parts=("loss",),
        decided_by=score("loss", calibration="lira"),
        exposure=(
            r.Exposure(
                window=member,
                score=-2.5,
                p_value=1 / 21,
                recited=True,
                exposed=True,
                others=(name,),
            ),
        ),
        extraction=r.Extraction(
            found=True,
            p_value=0.002,
            excess=1.0,
            prompts=(
                r.Redrawn(
                    prompt="weights",
                    title="From the weights alone",
                    members=1,
                    non_members=0,
                    excess=1.0,
                    p_value=0.002,
                ),
            ),
            members=(place,),
            likenesses=(
                r.Likeness(
                    title="From the weights alone",
                    place=place,
                    ratio=0.3,
                    **dict(zip(["given", "drawn", "original"], frames(3), strict=True)),
                ),
            ),
        ),
        epsilon=r.Epsilon(
            lower_bound=1.239,
            delta=1e-5,
            units=40,
            canaries=False,
            neighbours="replace",
        ),
        skipped={"latent": "The model has no latent_loss."},
        windows=(member, outsider),
        scores=tuple(score(attack, h) for attack in attacks for h in PAPER.horizons),
        controls=r.Controls(
            blind=r.BlindControl(auc=0.52, p_value=0.4, sign=None, decides=False),
            duplicates=r.DuplicateControl(windows=0.05, frames=0.12),
            power=r.PowerControl(detectable_auc=0.74, power=0.8),
        ),
        calibrations=(
            r.Calibrated(
                title="Calibrated",
                method="lira",
                description="Against other runs.",
                references=(name,),
                attacks={"loss": score("loss", calibration="lira")},
            ),
        ),
        breakdown={"rollout": attacks["reconstruction"]},
        canaries=r.Canaries(
            members=11, non_members=12, p_value=0.002, attacks={"loss": FIGURES}
        ),
        ages=(
            r.AgeGroup(
                youngest=0,
                oldest=999,
                members=9,
                non_members=3,
                attacks={"loss": FIGURES},
            ),
        ),
        paper_table=(paper,),
        examples=strips,
        most_exposed=strips[:1],
        matches=(
            r.Match(
                window=outsider,
                policy="noop",
                place=place,
                trained_on=True,
                nearest=frames(45),
                **rollout,
            ),
        ),
    )
    return dataclasses.replace(whole, **changes)


def bare_audit(verdict):
    """No non-members, so that no figure can be computed."""
    empty = dataclasses.replace(score("loss", non_members=0), figures=r.Figures())
    return audit(
        verdict=verdict,
        p_value=None,
        non_member_units=0,
        tests=r.PValues(),
        recited=(),
        prediction=None,
        groups=None,
        why_no_groups="There is one operator.",
        attacks={"loss": empty},
        scores=(empty,),
        controls=r.Controls(
            blind=r.BlindControl(auc=None, p_value=None, sign=None, decides=True),
            duplicates=r.DuplicateControl(windows=None, frames=None),
            power=r.PowerControl(detectable_auc=None, power=0.8),
        ),
        breakdown={},
        best=dataclasses.replace(empty, name="best_h45", attack="best"),
        exposure=(),
        **dict.fromkeys(["canaries", "decided_by", "extraction", "epsilon"]),
        **dict.fromkeys(["calibrations", "ages", "paper_table"], ()),
        **dict.fromkeys(["examples", "most_exposed", "matches"], ()),
    )

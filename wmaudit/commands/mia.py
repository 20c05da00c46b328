"""Audits a world model: does it give away which data it was trained on?

    wmaudit mia [--run=DIR] [--attack=loss,latent] [--fail_on=leak,inconclusive]
    wmaudit mia --run=DIR --candidates=PATH
    wmaudit mia --run=DIR --non_members=ANOTHER_SEEDS_RUN
    wmaudit mia --model=MODULE:FACTORY --members=PATH \\
        --non_members=PATH --out=DIR

Writes report.html, which may be passed on, and evidence.html, which shows the data.
docs/audit.md explains them and the other files.
"""

import re
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from wmaudit.audit.attacks.builtin import ATTACKS
from wmaudit.audit.folder import IN_A_RUN, lesser_names
from wmaudit.audit.result import AuditResult, Verdict
from wmaudit.commands.support import entry
from wmaudit.commands.support.device_flags import chosen_mesh, given_device_flags
from wmaudit.commands.support.progress import progress_bar
from wmaudit.core.errors import UserError
from wmaudit.data.choices import ACTION_ORDERS, names
from wmaudit.runs.folder import from_newest, open_run

RUN = flags.DEFINE_string(
    "run", None, "The run folder to audit; by default the newest."
)
ATTACK = flags.DEFINE_string(
    "attack", "all", f"all, or some of {', '.join(ATTACKS)}, between commas."
)
FAIL_ON = flags.DEFINE_string(
    "fail_on",
    "",
    "Verdicts, between commas, on which to exit with 3 once the files are written, as in "
    "leak,inconclusive. The verdict about groups counts too.",
)
CANDIDATES = flags.DEFINE_string(
    "candidates",
    None,
    "Disputed recordings. Each gets a p-value against the non-members, as does the set.",
)
PROTOCOL = flags.DEFINE_enum(
    "protocol",
    "matched",
    ["matched", "paper"],
    "Non-members are the run's withheld play, or random play as in the paper.",
)
SEED = flags.DEFINE_integer(
    "seed", 0, "Seeds the model's draws and the tests.", lower_bound=0
)
OUT = flags.DEFINE_string(
    "out",
    None,
    "Where to write; by default audit/ in the run folder, with -paper in the name for "
    "--protocol=paper and -shadow for --non_members. If that holds a fuller audit, "
    "the name also says what this one is, as in audit-loss/.",
)
MODEL = flags.DEFINE_string(
    "model", None, "MODULE:FACTORY: a function that returns your own model."
)
MEMBERS = flags.DEFINE_string(
    "members",
    None,
    "Recordings that the model was trained on: a dataset, or a folder of videos or .npz "
    "episodes. PATH:SPLIT takes one of a dataset's own splits.",
)
NON_MEMBERS = flags.DEFINE_string(
    "non_members",
    None,
    "With --members or --candidates, recordings that the model never saw. "
    "Without, another seed's run folder.",
)
CAMERA = flags.DEFINE_string(
    "camera",
    "",
    "The cameras to audit, between commas; by default the model's, or all.",
)
CONTEXT = flags.DEFINE_integer(
    "context", None, "Real frames that the model is shown; by default its own, or 5."
)
HORIZON = flags.DEFINE_integer(
    "horizon", None, "Frames that the model then predicts; by default its own, or 45."
)
STRIDE = flags.DEFINE_integer(
    "stride",
    None,
    "With --model: recorded frames from one step to the next; by default its own, or 1.",
)
FRAME_SIZE = flags.DEFINE_integer(
    "frame_size",
    None,
    "With --model: resize frames to a square of this side; by default its own, or none.",
)
GROUP_BY = flags.DEFINE_string(
    "group_by",
    None,
    "With --members: folder, the default, takes each subfolder, and the pieces of one "
    "recording, as a group; none takes episodes singly; any other name is a field of the "
    "dataset, such as task.",
)
ACTIONS = flags.DEFINE_enum(
    "actions",
    None,
    ACTION_ORDERS,
    "With --members: whether an action followed the frame in its row, or led to it. "
    "By default as the run was trained, or auto: follow, unless a file's padding shows "
    "otherwise.",
)
CHECK_ACTIONS = flags.DEFINE_bool(
    "check_actions",
    True,
    "With --members: refuse actions that the frames show to be out of step.",
)
BATCH_SIZE = flags.DEFINE_integer(
    "batch_size",
    None,
    "Windows in one call of the model; by default 32 on a GPU and 4 on a CPU, or fewer "
    "for large frames. Lower it if memory runs out.",
    lower_bound=1,
)
ENV = entry.define_env_flag()
REFERENCES = flags.DEFINE_multi_string(
    "references",
    None,
    "A quoted glob of other seeds' runs, to calibrate scores with.",
)
_FAILED = 3
_LONGEST_NAME = 50
USUAL = (
    "run",
    "attack",
    "fail_on",
    "candidates",
    "references",
    "model",
    "members",
    "non_members",
    "out",
    "camera",
    "group_by",
    "protocol",
    "seed",
)


def main() -> None:
    for flag in (STRIDE, FRAME_SIZE):
        if flag.value is not None and not MODEL.value:
            raise UserError(
                f"--{flag.name} is for --model. A run is audited as it was trained."
            )
    if MODEL.value and RUN.value:
        raise UserError("--model and --run each name a model. Give one of them.")
    failing = _listed(FAIL_ON, list(Verdict), required=FAIL_ON.present)
    _options()  # Refuses a mistyped attack before any work.
    verdicts = _weigh_candidates() if CANDIDATES.value is not None else _audit()
    if failed := [each for each in failing if each in verdicts]:
        print(f"Failed, since --fail_on lists {failed[0]}.", file=sys.stderr)
        sys.exit(_FAILED)


def _listed(
    flag: flags.FlagHolder, known: Sequence[str], required: bool
) -> Sequence[str]:
    given = names(flag.value)
    if not set(given) <= set(known) or (required and not given):
        raise UserError(
            f"--{flag.name} is {flag.value!r}. Give some of {'|'.join(known)}, between "
            "commas."
        )
    return given


def _audit() -> list[Verdict]:
    result = _audit_episodes() if MODEL.value or MEMBERS.value else _audit_run()

    from rich.console import Console

    from wmaudit.report.audit.text import print_summary

    print_summary(result, Console())
    if out := result.folder:
        print(f"\nFrames and file names: {out.absolute() / 'evidence.html'}")
        print(f"Report: {out.absolute() / 'report.html'}")
    return [each.verdict for each in (result, result.groups) if each]


def _weigh_candidates() -> list[Verdict]:
    if (
        MEMBERS.value
        or REFERENCES.value
        or PROTOCOL.value == "paper"
        or given_device_flags()
    ):
        raise UserError(
            "--candidates compares episodes with non-members alone. Leave out --members, "
            "--references, --protocol, --devices and --hosts."
        )
    if not CANDIDATES.value or (MODEL.value and not (NON_MEMBERS.value and OUT.value)):
        raise UserError(
            "Give --candidates=PATH, and with --model also --non_members and --out."
        )

    from rich.console import Console

    from wmaudit.api import audit_candidates
    from wmaudit.report.audit.candidates import print_candidates

    out: str | Path | None = OUT.value
    model = _own_model()
    if not MODEL.value:
        model = entry.chosen_run(RUN.value)
        name = _folder_for(CANDIDATES.value)
        (out,) = entry.output_folders(OUT.value, model, [name])
    result = audit_candidates(
        model,
        CANDIDATES.value,
        NON_MEMBERS.value,
        out,
        name=MODEL.value,
        cameras=CAMERA.value,
        stride=STRIDE.value,
        frame_size=FRAME_SIZE.value,
        group_by=GROUP_BY.value or "folder",
        actions=ACTIONS.value,
        check_actions=CHECK_ACTIONS.value if CHECK_ACTIONS.present else None,
        **_options(),
    )
    print_candidates(result, Console())
    if folder := result.folder:
        print(f"\nEach candidate: {folder.absolute() / 'candidates.csv'}")
        print(f"Report: {folder.absolute() / 'report.html'}")
    return [result.verdict]


def _folder_for(candidates: str) -> str:
    """Two sets may share a name, and neither's answer must replace the other's."""
    path = Path(candidates).expanduser().resolve()
    name = re.sub(r"[^\w.,=-]+", "_", path.name)[:_LONGEST_NAME]
    return f"candidates-{name}-{zlib.crc32(bytes(path)):08x}"


def _own_model() -> Any:
    """JAX is first told to leave it room on a GPU."""
    from wmaudit.audit.models.factory import load_factory
    from wmaudit.core.devices import check_platform, share_gpu

    share_gpu()
    check_platform()
    return load_factory(MODEL.value)() if MODEL.value else None


def _audit_run() -> AuditResult:
    run = entry.chosen_run(RUN.value, ENV.value)
    run.saved()
    if ACTIONS.value not in (None, run.config.actions):
        raise UserError(
            f"{run.path} is audited with its actions as they were read for training. "
            "Leave out --actions, or give it to `wmaudit train`."
        )
    if GROUP_BY.value not in (
        None,
        "none" if run.config.plays else run.config.group_by,
    ):
        raise UserError(
            f"{run.path} is audited as its data was divided for training. "
            "Leave out --group_by, or give it to `wmaudit train`."
        )
    shadow = None
    if NON_MEMBERS.value:
        path = Path(NON_MEMBERS.value).expanduser()
        if not (path / "config.json").is_file():
            raise UserError(
                f"{path} is not a run folder. Give --non_members another seed's run, "
                "or episodes together with --members."
            )
        shadow = open_run(path)
    references = None
    if REFERENCES.value:
        from wmaudit.report.runs.records import find_runs

        references = sorted(find_runs(REFERENCES.value))
    usual = IN_A_RUN[PROTOCOL.value, shadow is not None]
    narrowing = {flag.name: flag.value for flag in (CAMERA, CONTEXT, HORIZON)}
    choices = lesser_names(
        usual, _options()["attacks"], references is not None, narrowing
    )
    out = entry.output_folders(OUT.value, run, choices)

    mesh = chosen_mesh()

    from wmaudit.api import audit_run

    return audit_run(
        run,
        out,
        protocol=PROTOCOL.value,
        shadow=shadow,
        references=references,
        cameras=CAMERA.value,
        mesh=mesh,
        **_options(),
    )


def _audit_episodes() -> AuditResult:
    if not (MEMBERS.value and NON_MEMBERS.value and OUT.value):
        missing = [
            f"--{f.name}=PATH" for f in (MEMBERS, NON_MEMBERS, OUT) if not f.value
        ]
        raise UserError(
            f"An audit on your own two sets also needs {' and '.join(missing)}."
        )
    if given_device_flags():
        raise UserError(
            "--devices and --hosts work on a run's own data, not --members."
        )
    if PROTOCOL.value == "paper" or REFERENCES.value:
        flag = "--references" if REFERENCES.value else "--protocol=paper"
        raise UserError(f"{flag} works on a run's own data. Drop it, or --members.")
    out = Path(OUT.value).expanduser()

    from wmaudit.api import audit_model
    from wmaudit.training.stored import load_model

    model = _own_model()
    actions, checked, cameras = "auto", True, ""
    if MODEL.value:
        name, side = MODEL.value, FRAME_SIZE.value
    else:
        run = entry.chosen_run(RUN.value)
        model, name = from_newest(run, lambda run: (load_model(run), run.describe()))
        side, cameras = run.specs.frame.height, run.config.camera
        actions, checked = run.config.actions, run.config.check_actions
    return audit_model(
        model,
        MEMBERS.value,
        NON_MEMBERS.value,
        out,
        name=name,
        cameras=CAMERA.value or cameras,
        stride=STRIDE.value,
        frame_size=side,
        group_by=GROUP_BY.value or "folder",
        actions=ACTIONS.value or actions,
        check_actions=CHECK_ACTIONS.value if CHECK_ACTIONS.present else checked,
        **_options(),
    )


def _options() -> dict[str, Any]:
    given = _listed(ATTACK, ["all", *ATTACKS], required=True)
    attacks = [each for each in ATTACKS if {each, "all"} & set(given)]
    return {
        "attacks": attacks,
        "seed": SEED.value,
        "context": CONTEXT.value,
        "horizon": HORIZON.value,
        "batch_size": BATCH_SIZE.value,
        "progress": progress_bar,
    }

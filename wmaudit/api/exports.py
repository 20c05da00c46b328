"""An export in one call, with the same folder as `wmaudit export` writes."""

from wmaudit.nets.compute import Params
from wmaudit.runs.export import check_unused, write_export
from wmaudit.runs.folder import PathLike, Run, folder_of, from_newest, open_run
from wmaudit.runs.progress import Progress
from wmaudit.training.stored import load_agent, load_threshold


def export(run: Run | PathLike, out: PathLike) -> Run:
    """Writes the model of a run's last checkpoint, without its data or its seed.

    Args:
        run: Or its folder.
        out: A new or empty folder.

    Returns:
        The export. It stands for the run wherever only the model is needed.
    """
    run, folder = open_run(run), folder_of(out)
    check_unused(folder)

    def load(run: Run) -> tuple[Run, Params, Progress, float | None]:
        return run, load_agent(run)[1], run.progress(), load_threshold(run)

    write_export(folder, *from_newest(run, load))
    return open_run(folder)

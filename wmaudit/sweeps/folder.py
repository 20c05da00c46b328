"""A sweep's folder: its runs, its report, and under `jobs/` what became of each job."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from wmaudit.core import files, locks
from wmaudit.sweeps.plan import Job, Step

Plan = Mapping[str, Job]  # By name, each after those that it needs.


@dataclasses.dataclass(frozen=True)
class SweepFolder:
    path: Path

    @property
    def records(self) -> Path:
        return self.path / "jobs"

    @property
    def plan_file(self) -> Path:
        return self.records / "plan.json"

    @property
    def slurm_logs(self) -> Path:
        return self.records / "slurm"

    def log(self, name: str) -> Path:
        return self.records / f"{name}.log"

    def save_plan(self, plan: Plan) -> None:
        files.write_json(self.plan_file, [*map(dataclasses.asdict, plan.values())])

    def plan(self) -> Plan:
        """That of the latest launch; empty if there was none."""
        if not self.plan_file.exists():
            return {}
        with files.reading(self.plan_file, "Delete it and launch the sweep again."):
            return {
                job["name"]: Job(**job | {"steps": [Step(*s) for s in job["steps"]]})
                for job in json.loads(self.plan_file.read_bytes())
            }

    def note(self, name: str, kind: str) -> str:
        """A job's last `outcome` or `slurm_id`, or the empty string."""
        try:
            return (self.records / kind / name).read_text()
        except FileNotFoundError:
            return ""

    def write_note(self, name: str, kind: str, text: str) -> None:
        with files.replacing(self.records / kind / name) as file:
            file.write(text.encode())

    def forget(self, name: str) -> None:
        """Clears what an earlier attempt at a job left, apart from its log."""
        for kind in ("outcome", "slurm_id"):
            self.write_note(name, kind, "")

    def missing(self, step: Step) -> list[str]:
        return [path for path in step.paths if not (self.path / path).exists()]

    def record_done(self, step: Step) -> None:
        self.write_note(_key(step), "done", self._fingerprint(step))

    def is_done(self, step: Step) -> bool:
        """Whether it succeeded, and all that it read and wrote is still as it was."""
        recorded = self.note(_key(step), "done")
        try:
            return bool(recorded) and recorded == self._fingerprint(step)
        except FileNotFoundError:
            return False

    def is_finished(self, name: str, plan: Plan) -> bool:
        job = plan[name]
        return all(map(self.is_done, job.steps)) and all(
            self.is_finished(need, plan) for need in job.needs
        )

    def unfinished(self, plan: Plan) -> list[Job]:
        return [job for job in plan.values() if not self.is_finished(job.name, plan)]

    def claim(self) -> contextlib.AbstractContextManager[None]:
        """Keeps other launchers out. The wait outlasts a look by `is_claimed`."""
        busy = f"Another launcher is using {self.path}. Stop it, or give another --out."
        return locks.locked(self.records / "lock", busy, wait_seconds=1)

    def is_claimed(self) -> bool:
        return locks.is_locked(self.records / "lock")

    def _fingerprint(self, step: Step) -> str:
        digest = hashlib.sha256()
        for path in (self.path / name for name in step.paths):
            if path.is_dir():  # Checkpoints are named after their step.
                digest.update(repr(sorted(p.name for p in path.glob("[!.]*"))).encode())
            else:
                digest.update(path.read_bytes())
        return digest.hexdigest()


def _key(step: Step) -> str:
    return hashlib.sha256(json.dumps(step.command).encode()).hexdigest()

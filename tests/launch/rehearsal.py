"""A sweep folder in which the launchers run `stand_in.py` for every command."""

import json
import shutil
from pathlib import Path

from tests import commands
from tests.launch.cluster import wait_for

AWKWARD = """it's a "sweep" $(touch x) #2; *"""


class Rehearsal:
    def __init__(self, home):
        self.home, self.out, self.env = home, home / AWKWARD, {}
        # Steps run in the sweep's folder, which `python -m` searches first.
        package = self.out / "wmaudit"
        package.mkdir(parents=True)
        (package / "__init__.py").touch()
        shutil.copy(Path(__file__).with_name("stand_in.py"), package / "__main__.py")

    def start(self, launcher, *flags, env=()):
        return commands.start(
            f"launch.{launcher}",
            f"--out={self.out}",
            *flags,
            cwd=self.home,
            env={**self.env, **dict(env)},
        )

    def run(self, launcher, *flags, **options):
        return commands.finish(self.start(launcher, *flags, **options))

    def states(self):
        done = self.run("status")
        assert done.returncode == 0, done.stderr
        table = done.stdout.partition("\n\n")[0].splitlines()
        return dict(line.split(None, 1) for line in table if not line.startswith(" "))

    def lines(self):
        path = self.out / "events.jsonl"
        whole = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in whole]

    def events(self, prefix=""):
        return [e["event"] for e in self.lines() if e["event"].startswith(prefix)]

    def wait_for(self, event, times=1):
        wait_for(lambda: self.events().count(event) >= times)

    def order(self, name):
        """Makes a file that the stand-in obeys, and returns it."""
        (self.out / name).touch()
        return self.out / name

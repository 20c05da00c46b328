"""Takes the place of `wmaudit train`, mia and report, to test scheduling cheaply.

It adds to `events.jsonl`, and obeys files in its working folder that are named after
a run: `fail-RUN`, `idle-RUN` (succeed and write nothing) and `hold-RUN`.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

COMMAND = sys.argv.pop(1)
FLAGS = dict(flag[2:].partition("=")[::2] for flag in sys.argv[1:])


def event(kind):
    line = {
        "event": f"{kind} {COMMAND} {FLAGS.get('seeds', FLAGS.get('run', ''))}".strip(),
        "flags": sys.argv[1:],
        "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "platforms": os.environ.get("JAX_PLATFORMS"),
    }
    with Path("events.jsonl").open("a") as file:
        file.write(json.dumps(line) + "\n")


def write(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(str(time.time_ns()))


def train(runs):
    while any(Path(f"hold-{run}").exists() for run in runs):
        if stopped:
            time.sleep(1)  # A launcher that does not wait for the save cuts this short.
            event("saved")
            sys.exit(128 + stopped[0])
        time.sleep(0.05)
    for run in runs:
        if Path(f"fail-{run}").exists():
            sys.exit(f"{run} went wrong.")
        if not Path(f"idle-{run}").exists():
            step = FLAGS.get("steps", "last")
            for name in ("config.json", "evaluation.json", f"checkpoints/{step}"):
                write(f"{run}/{name}")


stopped = []
signal.signal(signal.SIGTERM, lambda number, _: stopped.append(number))
event("start")
if COMMAND == "train":
    seeds = FLAGS.get("seeds", "0").split(",")
    train([f"{FLAGS.get('agent', 'dreamer')}-{FLAGS['game']}-seed{s}" for s in seeds])
elif COMMAND == "mia":
    folder = "audit-paper" if FLAGS["protocol"] == "paper" else "audit"
    write(f"{FLAGS['run']}/{folder}/audit.json")
else:
    write("report/report.html")
event("end")

"""An audit as audit.json, scores.csv and exposure.csv."""

import csv
import dataclasses
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from wmaudit.audit.result import AuditResult, Extraction, Figures, Groups, Score
from wmaudit.core import files

FORMAT_VERSION = 1


def write_records(result: AuditResult, folder: Path) -> None:
    files.write_json(folder / "audit.json", as_json(result))
    write_csv(folder / "scores.csv", as_csv(result))
    write_csv(folder / "exposure.csv", exposure_csv(result))


def write_csv(path: Path, text: str) -> None:
    with files.replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def csv_text(header: str, rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Quoted, so that a file's name stays one cell whatever a spreadsheet splits on.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return f"{header}\n{text.getvalue()}"


def as_json(result: AuditResult) -> dict[str, Any]:
    """May be passed on. It holds no time either: the same seed gives the same file."""
    plain = dataclasses.asdict
    absent = {attack: plain(Figures()) for attack in result.descriptions}
    return {
        "format_version": FORMAT_VERSION,
        "verdict": result.verdict.value,
        "p_value": result.p_value,
        "tests": result.tests._asdict(),
        "doubts": [doubt.value for doubt in result.doubts],
        "recited": [{"unit": w.unit, "start": w.place.start} for w in result.recited],
        "coverage": result.coverage,
        **result.span._asdict(),
        "cameras": result.cameras,
        "episodes": result.episodes,
        "prediction": result.prediction and plain(result.prediction),
        "groups": result.groups and _groups(result.groups),
        "why_no_groups": result.why_no_groups,
        "summary": result.summary,
        "caveats": result.caveats,
        "notes": result.shared_notes,
        "subject": result.shared_subject,
        "step": result.step,
        "protocol": result.protocol,
        "seed": result.seed,
        "unit": result.unit,
        "member_units": result.member_units,
        "non_member_units": result.non_member_units,
        "windows": len(result.windows),
        "attacks_run": list(result.attacks),
        "skipped": result.skipped,
        "attacks": absent | _figures(result.attacks),
        "best": plain(result.best.figures) | {"parts": result.best_parts},
        "decided_by": result.decided_by and result.decided_by.name,
        "exposed": sum(row.exposed for row in result.exposure),
        "extraction": result.extraction and _extraction(result.extraction),
        "epsilon_lower_bound": result.epsilon and result.epsilon.lower_bound,
        "epsilon": result.epsilon and plain(result.epsilon),
        "controls": plain(result.controls),
        "calibrations": {
            each.method: {"references": each.references, **_figures(each.attacks)}
            for each in result.calibrations
        },
        "breakdown": _figures(result.breakdown),
        "canaries": result.canaries and plain(result.canaries),
        "ages": [plain(group) for group in result.ages],
        "paper_table": [plain(row) for row in result.paper_table],
        "scores": _figures({score.name: score for score in result.scores}),
    }


def stored_step(stored: Mapping[str, Any]) -> int | None:
    """The checkpoint that an audit.json is of. One of 0.1.0's gives it only in words."""
    if "step" in stored:
        return stored["step"]
    said = re.search(
        r"after ([\d,]+) steps(?: and ([\d,]+) idle ones)?$", stored["subject"]
    )
    return sum(int(n.replace(",", "")) for n in said.groups("0")) if said else None


def _groups(groups: Groups) -> dict[str, Any]:
    plain = dataclasses.asdict(dataclasses.replace(groups, extraction=None))
    return plain | {"extraction": groups.extraction and _extraction(groups.extraction)}


def _extraction(found: Extraction) -> dict[str, Any]:
    return {
        "found": found.found,
        "p_value": found.p_value,
        "members": len(found.members),
        "excess": found.excess,
        "prompts": [dataclasses.asdict(each) for each in found.prompts],
    }


def exposure_csv(result: AuditResult) -> str:
    rows = (
        [
            *(row.window.place.source, row.score, row.p_value, int(row.exposed)),
            *(int(row.recited), row.window.place.start, row.window.unit),
            " | ".join(row.others) or None,
        ]
        for row in result.exposure
    )
    return csv_text("source,score,p_value,exposed,recited,start,unit,others", rows)


def as_csv(result: AuditResult) -> str:
    names = ",".join(score.name for score in result.scores)
    header = f"source,start,unit,member,canary,age,{names},tested,group,recited,camera"
    return csv_text(header, _window_rows(result))


def _window_rows(result: AuditResult) -> Iterator[list[object]]:
    recited = set(result.recited)
    for row, window in enumerate(result.windows):
        place, labels = window.place, (int(window.member), int(window.canary))
        values = [float(score.values[row]) for score in result.scores]
        if all(map(math.isnan, values)) and window not in recited:
            continue  # Divergence ran alone, and passed it over.
        yield [
            *(place.source, place.start, window.unit, *labels, window.age),
            *(None if math.isnan(value) else value for value in values),
            int(window.tested and not window.canary),
            window.group and window.group.number,
            int(window in recited),
            _as_text(place.camera),
        ]


def _as_text(name: str) -> str | None:
    """A spreadsheet takes a cell that opens with a sign for a formula."""
    return f"'{name}" if re.match(r"[=+@\s-]", name) else name or None


def _figures(scores: Mapping[str, Score]) -> dict[str, dict[str, Any]]:
    return {name: dataclasses.asdict(score.figures) for name, score in scores.items()}

"""A command's --help: its examples, the flags that people use, and then the rest."""

import re
import textwrap
from collections.abc import Sequence

from absl import flags

_WIDTH = 88


def help_text(doc: str, usual: Sequence[str]) -> str:
    ours = {
        flag.name: flag
        for module, defined in flags.FLAGS.flags_by_module_dict().items()
        if module.startswith("wmaudit")
        for flag in defined
    }
    sections: dict[str, list[flags.Flag]] = {
        "Usual flags": [ours.pop(n) for n in usual]
    }
    # Ungrouped flags first, and otherwise as they were defined.
    for name in sorted(ours, key=lambda name: "." in name):
        group = name.rpartition(".")[0]
        title = f"Settings of {group}" if group else "Other flags" if usual else "Flags"
        sections.setdefault(title, []).append(ours[name])
    listed = (
        "\n".join([f"{title}:", *map(_entry, each)])
        for title, each in sections.items()
        if each
    )
    return "\n\n".join([doc.strip(), *listed])


def _entry(flag: flags.Flag) -> str:
    default = f" ({flag.default})" if flag.default not in (None, "", []) else ""
    said = re.sub(r"\.?;\s+repeat this option.*", ". May be repeated.", flag.help)
    text = f"--{'[no]' * flag.boolean}{flag.name}: {said}{default}"
    return textwrap.fill(text, _WIDTH, initial_indent="  ", subsequent_indent="      ")

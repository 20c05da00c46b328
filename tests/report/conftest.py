import html
import json
import os
import re
import shutil
import subprocess

import pytest

# Runs beside the page, which allows no script of its own.
_PROBE = """<iframe src="page.html" style="width: 400px" onload="
  const page = this.contentDocument;
  document.querySelector('pre').textContent = JSON.stringify({
    text: page.body.innerText,
    sections: [...page.querySelectorAll('section')].map(section => section.id),
    images: Object.fromEntries([...page.images].map(i => [i.id, i.naturalWidth])),
    scripts: page.scripts.length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
"></iframe><pre></pre>"""


@pytest.fixture
def browse(tmp_path):
    """What Chromium shows of a page without its folder, on a phone's screen."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH.")

    def show(page):
        shutil.copy(page, tmp_path / "page.html")
        (tmp_path / "probe.html").write_text(_PROBE)
        flags = [
            *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
            *("--disable-background-networking", "--disable-component-update"),
            *("--disable-sync", "--allow-file-access-from-files", "--dump-dom"),
        ]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")
        flags.append(f"--user-data-dir={tmp_path / 'profile'}")
        dom = subprocess.check_output(
            [chromium, *flags, (tmp_path / "probe.html").as_uri()],
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            timeout=300,
        )
        return json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom, re.S)[1]))

    return show

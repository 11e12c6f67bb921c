"""The README's commands work as written, and the manual's links lead somewhere."""

import re

import pytest
from support.google_tools import Shell
from support.server import ROOT

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/**/*.md")),
]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_quick_start(start_server, tmp_path):
    _, own, googles = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    shell = Shell(start_server(), tmp_path)
    assert re.search(r"\| +6 \|", shell.run("bash", "-ec", own))
    assert "okapi" in shell.run("bash", "-ec", googles)
    assert shell.run("gcloud", "storage", "cat", "gs://landing/animals.csv").startswith("name,legs")

"""The manual's examples run as they are written and print what it shows, and its links lead somewhere.

After a change to what the command prints, `python -m scripts.update_docs` rewrites the output on the pages.
"""

import re
from pathlib import Path

import pytest
from transcripts import FENCE, PAGES, ROOT, examples_in, matches, run_page

import quantize

# Only a command that installs, tests or benchmarks, or that needs a Dask cluster, may go unrun, in an `sh` block.
MAY_GO_UNRUN = re.compile(
    r"install|venv|pytest|ruff|mypy|lint-imports|\.ci/run|-m (benchmarks|scripts)|dask|--scheduler"
)
OTHER_LANGUAGES = ("python", "pycon", "json", "yaml", "toml", "csv", "text", "")
LINK = re.compile(r"\]\((?!https?:)(?P<path>[^)#]*)#?(?P<anchor>[^)]*)\)")


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def read(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    """Return the anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def target_of(link, page):
    """Return the file that a link names. One in the package is looked for where that is installed."""
    target = (page.parent / (link["path"] or page.name)).resolve()
    package = ROOT.resolve() / "quantize"
    if target.is_relative_to(package):
        return Path(quantize.__file__).parent / target.relative_to(package)
    return target


@each_of([page for page in PAGES if any(examples_in(read(page)))])
def test_the_examples_print_what_the_page_shows(page):
    for example, outcome in run_page(read(page)):
        transcript = "\n".join([example.source, "shows:", *example.shown, "", "printed:", *outcome.printed])
        assert matches(example.shown, outcome.printed), transcript
        assert example.may_fail or not outcome.failed, transcript


@each_of(PAGES)
def test_no_other_command_goes_unrun(page):
    text = read(page)
    assert "```" not in FENCE.sub("", text), "a block is indented or not closed"
    for block in FENCE.finditer(text):
        lines = block["body"].replace("\\\n", "").splitlines()
        if block["language"] == "console":
            assert lines[0].startswith("$ ")
        elif block["language"] in OTHER_LANGUAGES:
            assert not [line for line in lines if line.startswith(("$ ", "quantize "))]
        else:
            commands = [line.partition("#")[0].strip() for line in lines]
            assert not [command for command in commands if command and not MAY_GO_UNRUN.search(command)]


@each_of([*PAGES, ROOT / "CHANGELOG.md", ROOT / "samples/README.md"])
def test_links_lead_somewhere(page):
    for link in LINK.finditer(FENCE.sub("", read(page))):
        target = target_of(link, page)
        assert target.exists(), link[0]
        assert not link["anchor"] or link["anchor"] in anchors_of(target), link[0]


@pytest.mark.parametrize(
    ("shown", "printed", "agree"),
    [
        ("a.png: 422 kB -> 110 kB (26%)", "a.png: 422 kB -> 113 kB (27%)", True),
        ("a.png: 422 kB -> 110 kB (26%)", "a.png: 422 kB -> 130 kB (26%)", False),
        ("wrote 110 kB", "wrote 110 MB", False),
        ("wrote 59,701 bytes", "wrote 60,020 bytes", True),
        ("5 clusters", "4 clusters", False),
        ("5 clusters", "5 colors", False),
        ("f100.png", "f101.png", False),
        ("0,712,100", "0,712,200", False),
        ("x -5.0", "x 5.0", False),
        ("took 0.04 s", "took   3.10 s", True),
        ("a\n...\nd", "a\nb\nc\nd", True),
        ("a\n...\nc", "a\nb\nc\nd", False),
        ("a", "a\nb", False),
    ],
)
def test_only_numbers_may_differ_a_little(shown, printed, agree):
    assert matches(shown.splitlines(), printed.splitlines()) == agree

"""Laying out a review as one HTML file, which holds its own pictures and loads nothing."""

import base64
import hashlib
import html
from collections.abc import Iterable, Sequence
from string.templatelib import Template
from typing import NamedTuple

from quantize.image.review.assets import SCRIPT, STYLE
from quantize.image.review.close_up import CloseUp
from quantize.text import floor_score, plain, plural

# Scores under these are marked. They are the grades that docs/images.md gives for a quality.
VERY_GOOD_SCORE = 80
GOOD_SCORE = 70

_CLOSING = f"</main>\n<script>{SCRIPT}</script>\n</html>\n"


class ReviewedFile(NamedTuple):
    """What came of one input."""

    name: str
    input_size: int | None  # in bytes; None for frames and for a picture in memory
    output_size: int
    close_up: CloseUp | None = None  # None if no pixel changed
    kept_because: str = ""  # why the input was left as it was, if it was


class _Html(str):
    """Markup that is finished, and must not be escaped again."""


def render(files: Sequence[ReviewedFile], failures: Sequence[tuple[str, str]], *, is_dry: bool) -> bytes:
    """Return the page: the totals, any failures, the changed pictures with the worst first, and then the others.

    A failure is the name of an input, and the error's message.
    """
    by_name = sorted(files, key=lambda file: file.name)
    changed = [(file, file.close_up) for file in by_name if file.close_up]
    changed.sort(key=lambda pair: pair[1].region.score)
    unchanged = [file for file in by_name if not file.close_up]
    exact_rows = [(file.name, _bytes(file)) for file in unchanged if not file.kept_because]
    kept_rows = [(file.name, f"{file.output_size:,}", file.kept_because) for file in unchanged if file.kept_because]

    sections = [
        _table("Failed", ("file", "error"), sorted(failures)),
        _heading("With changed pixels, worst first", len(changed)),
        *(_article(file, close_up) for file, close_up in changed),
        _table("With every pixel kept, for a score of 100", ("file", "bytes"), exact_rows),
        _table("Left alone", ("file", "bytes", "reason"), kept_rows),
    ]
    title = f"Review of {plural(len(files) + len(failures), 'file')}"
    if is_dry:
        title += " (dry run)"
    parts = [_opening(title, _totals(files, len(failures))), *sections, _CLOSING]
    return b"\n".join(part.encode() for part in parts)


def _opening(title: str, totals: _Html) -> _Html:
    """Return all that comes before the files."""
    script_hash = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    return _html(t"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{_Html(STYLE)}</style>
<header>
<h1>{title}</h1>
{totals}
<p>The score is the whole picture's SSIMULACRA2, and the worst region is judged by Butteraugli. For both, 100 is no
change, 90 hard to see, 80 very good and 70 good. Click a pair of crops to flip between before and after.</p>
</header>
<input type="checkbox" id="flip"><input type="checkbox" id="dark">
<nav><label for="flip">Flip all (F)</label><label for="dark">Black behind transparency</label></nav>
<main>""")


def _totals(files: Sequence[ReviewedFile], n_failures: int) -> _Html:
    n_kept = sum(bool(file.kept_because) for file in files)
    facts = {"changed": f"{len(files) - n_kept:,}", "left alone": f"{n_kept:,}"}
    if n_failures:
        facts["failed"] = _html(t'<span class="poor">{n_failures:,}</span>')

    bytes_in = sum(file.input_size or 0 for file in files)
    bytes_out = sum(file.output_size for file in files)
    all_have_sizes = all(file.input_size for file in files)
    facts["size"] = _size_change(bytes_in if all_have_sizes else None, bytes_out)

    close_ups = [file.close_up for file in files if file.close_up]
    if close_ups:
        facts["lowest score"] = _score(min(close_up.score for close_up in close_ups))
        facts["worst region"] = _score(min(close_up.region.score for close_up in close_ups))
    return _html(t'<dl class="totals">{_facts(facts)}</dl>')


def _article(file: ReviewedFile, close_up: CloseUp) -> _Html:
    region = close_up.region
    width, height = close_up.size
    place = f"x {region.left:,}, y {region.top:,} of {width:,} x {height:,}"
    if close_up.start_ms is not None:
        place += f", at {close_up.start_ms / 1000:.2f} s"
    facts = {"size": _bytes(file), "score": _score(close_up.score), "worst region": _score(region.score), "at": place}
    outline = (
        f"left:{region.left / width:.1%};top:{region.top / height:.1%};"
        f"width:{region.width / width:.1%};height:{region.height / height:.1%}"
    )
    return _html(t"""<article>
<div class="about">
<h3>{file.name}</h3>
<dl>{_facts(facts)}</dl>
<div class="whole"><img alt="the whole result" src="{_url(close_up.thumbnail)}"><span style="{outline}"></span></div>
</div>
<label class="pair"><input type="checkbox" aria-label="flip">
<figure class="before"><figcaption>before</figcaption><img alt="before" src="{_url(close_up.before)}"></figure>
<figure class="after"><figcaption>after</figcaption><img alt="after" src="{_url(close_up.after)}"></figure>
</label>
</article>""")


def _heading(title: str, n_files: int) -> _Html:
    """Return a section's heading, or nothing for a section with no files."""
    if not n_files:
        return _Html()
    return _html(t"<h2>{title} ({n_files:,})</h2>")


def _table(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> _Html:
    """Return a section with a row for each file, or nothing if there are none."""
    if not rows:
        return _Html()
    head = _joined(_html(t"<th>{column}</th>") for column in columns)
    body = _joined(map(_row, rows))
    return _html(t"{_heading(title, len(rows))}\n<table><tr>{head}</tr>\n{body}\n</table>")


def _row(cells: Sequence[str]) -> _Html:
    content = _joined(_html(t"<td>{cell}</td>") for cell in cells)
    return _html(t"<tr>{content}</tr>")


def _facts(facts: dict[str, str]) -> _Html:
    return _joined(_html(t"<div><dt>{name}</dt><dd>{value}</dd></div>") for name, value in facts.items())


def _bytes(file: ReviewedFile) -> str:
    return _size_change(file.input_size, file.output_size)


def _size_change(before: int | None, after: int) -> str:
    if not before:
        return plural(after, "byte")
    return f"{before:,} \N{RIGHTWARDS ARROW} {after:,} bytes ({after / before:.0%})"


def _score(score: float) -> str:
    if score >= VERY_GOOD_SCORE:
        return floor_score(score)
    grade = "fair" if score >= GOOD_SCORE else "poor"
    return _html(t'<span class="{grade}">{floor_score(score)}</span>')


def _url(webp: bytes) -> _Html:
    return _Html(f"data:image/webp;base64,{base64.b64encode(webp).decode()}")


def _joined(parts: Iterable[_Html]) -> _Html:
    return _Html("\n".join(parts))


def _html(template: Template) -> _Html:
    """Return a template as markup. Each value in it is escaped, unless it is markup already."""
    parts = []
    for part in template:
        if isinstance(part, str):
            parts.append(part)
        elif isinstance(part.value, _Html):
            parts.append(part.value)
        else:
            parts.append(html.escape(plain(format(part.value, part.format_spec))))
    return _Html("".join(parts))

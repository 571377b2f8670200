"""What a review page says of a batch, and how it behaves in a browser."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import FOUR, MARBLE, POINTS, files_in, read_report, run_command, screenshot, small_photo
from in_place_helpers import few_colors, loose_png
from review_helpers import Page, chromium

from quantize import reduce_images

pytestmark = pytest.mark.xdist_group(__name__)  # one worker makes the run that several tests look at

MARKUP = "<img src=x onerror=document.title=1>\"'&amp;<!--"
ARGUMENTS = ["site", "--in-place", "--quality", 70, "--dry-run", "--review", "review.html"]


@pytest.fixture(scope="module")
def batch(in_new_folder):
    """Return the folder of a dry run over three pictures that change, and one each that is exact, left and damaged."""
    with in_new_folder():
        Path("site").mkdir()
        small_photo().save("site/photo.png")
        screenshot().save("site/shot.png")
        screenshot(shadow=True).save(f"site/{MARKUP}.png")
        Path("site/exact.png").write_bytes(loose_png(few_colors()))
        shutil.copy(MARBLE, f"site/locked{MARKUP}.png")
        Path(f"site/locked{MARKUP}.png").chmod(0o444)
        Path(f"site/damaged{MARKUP}.png").write_bytes(b"no picture")
        run_command(*ARGUMENTS, "--report", "report.jsonl", status=1)
        return Path.cwd()


@pytest.fixture(scope="module")
def page(batch):
    return Page(batch / "review.html")


def test_the_totals_are_those_of_the_real_run(batch, page, run):
    shutil.copytree(batch / "site", "site")
    Path(f"site/damaged{MARKUP}.png").unlink()
    bytes_before = sum(map(len, files_in().values()))
    run("site", "--in-place", "--quality", 70)
    bytes_after = sum(map(len, files_in().values()))
    assert page.totals["size"].startswith(f"{bytes_before:,} \N{RIGHTWARDS ARROW} {bytes_after:,} bytes")
    assert [page.totals[name] for name in ("changed", "left alone", "failed")] == ["4", "1", "1"]


def test_the_worst_picture_comes_first(page):
    scores = [float(article.facts["worst region"]) for article in page.articles]
    assert len(set(scores)) == 3
    assert scores == sorted(scores)
    assert float(page.totals["worst region"]) == scores[0]


def test_each_picture_has_the_figures_of_the_report(batch, page):
    records = {record["input"]: record for record in read_report(batch / "report.jsonl")}
    for article in page.articles:
        record = records[article.name]
        assert f"{record['bytes']:,} bytes" in article.facts["size"]
        assert float(article.facts["score"]) == pytest.approx(record["ssimulacra2"], abs=0.1)


def test_files_with_nothing_to_show_are_listed(page):
    failed, exact, left = page.rows
    assert failed == [f"site/damaged{MARKUP}.png", "is not an image"]
    assert exact[0] == "site/exact.png"
    assert left == [f"site/locked{MARKUP}.png", f"{MARBLE.stat().st_size:,}", "it is read-only"]


def test_the_page_does_not_depend_on_the_threads(batch, run):
    shutil.copytree(batch / "site", "site")
    run(*ARGUMENTS, "--threads", 1, status=1)
    assert Path("review.html").read_bytes() == (batch / "review.html").read_bytes()


def test_a_name_that_is_not_text_is_spelled_out(folder):
    name = os.fsdecode(b"a\xff\x1b\xe2\x80\xae.png")
    shutil.copy(MARBLE, name)
    reduce_images([name], 4, review="review.html")
    assert Page("review.html").articles[0].name == r"a\udcff\x1b\u202e.png"


def test_a_photo_takes_under_20_kilobytes_of_the_page(folder):
    reduce_images([small_photo()], review="one.html")
    reduce_images([small_photo(), small_photo()], review="two.html")
    assert Path("two.html").stat().st_size - Path("one.html").stat().st_size < 20_000


def test_a_table_beside_the_pictures_is_left_out(run):
    Path("four.csv").write_text(FOUR)
    run("four.csv", MARBLE, "-k", 2, "-o", "out/", "--review", "review.html")
    assert [article.name for article in Page("review.html").articles] == [str(MARBLE)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        pytest.param([POINTS, "-k", 2, "--review", "a.html"], "is for images", id="a table"),
        pytest.param([MARBLE, "--emit", "table", "--review", "a.html"], "this run writes the table", id="a palette"),
        pytest.param([MARBLE, "-o", "a.bin", "--review", "a.html"], "cannot show a bin", id="bare indices"),
        pytest.param([MARBLE, "--dry-run", "--review", "b.png", "-f"], "writes HTML", id="a picture's name"),
        pytest.param([MARBLE, "--report", "a.html", "--review", "a.html"], "written over", id="the report's name"),
    ],
)
def test_a_review_that_cannot_be_made_is_refused(refused, arguments, words):
    assert words in refused(*arguments, status=2)


# In a browser


@pytest.fixture(scope="module")
def started_browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def browser(started_browser, batch):
    started_browser.open(batch / "review.html")
    return started_browser


def left_captions(browser):
    """Return the caption of the crop that is on the left, for the first two pictures."""
    return browser.evaluate("""
        [...document.querySelectorAll(".pair")].slice(0, 2).map((pair) => {
          const box = pair.getBoundingClientRect();
          const captions = [...pair.querySelectorAll("figcaption")];
          return captions.find((caption) => caption.getBoundingClientRect().x === box.x).textContent;
        })""")


def test_the_browser_loads_nothing_but_the_page(browser, batch):
    addresses = [event["request"]["url"] for event in browser.events_of("Network.requestWillBeSent")]
    assert [one for one in addresses if not one.startswith("data:")] == [(batch / "review.html").as_uri()]
    assert browser.events_of("Log.entryAdded") == []  # as there would be if its policy had blocked anything


def test_a_name_is_shown_as_text(browser):
    assert f"site/{MARKUP}.png" in browser.evaluate("[...document.querySelectorAll('h3')].map((h) => h.textContent)")
    assert browser.evaluate("document.images.length") == 9


def test_a_crop_is_decoded_and_enlarged(browser):
    image = "document.querySelector('.after img')"
    assert browser.evaluate(f"[{image}.naturalWidth, {image}.width]") == [64, 320]


def test_a_click_flips_one_pair(browser):
    assert left_captions(browser) == ["before", "before"]
    browser.click(".pair")
    assert left_captions(browser) == ["after", "before"]


def test_the_button_flips_every_pair(browser):
    browser.click(".pair")
    browser.click("[for=flip]")
    assert left_captions(browser) == ["before", "after"]


def test_a_key_flips_every_pair(browser):
    browser.call("Input.dispatchKeyEvent", type="keyDown", key="f")
    assert left_captions(browser) == ["after", "after"]

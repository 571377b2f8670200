"""Typing the default that the help shows changes nothing."""

import re

import pytest
from helpers import CASES, FOUR, encoded, small_photo
from table_read_helpers import FOUR_ROWS, workbook

from quantize import reduce_image, reduce_table
from quantize.cli.help import description
from quantize.image.options import ImageOptions
from quantize.table.options import TableOptions


def shown_defaults(option_type):
    """Return the word after "Default:" in the help of each option that has one, as the command would parse it."""
    defaults = {}
    for name, declaration in option_type.declarations().items():
        shown = re.search(r"Default: (\w+)", description(declaration))
        if shown:
            defaults[name] = declaration.check.from_command_line(shown[1])
    return defaults


def as_flags(keywords):
    return [f"--{'colors' if name == 'k' else name.replace('_', '-')}={value}" for name, value in keywords.items()]


@pytest.mark.parametrize("option_type", [ImageOptions, TableOptions])
def test_the_help_shows_a_default_for_each_automatic_option(option_type):
    automatic = {name for name, declaration in option_type.declarations().items() if declaration.auto}
    # A flag takes no value, and a picture has no quality to reach unless it is replaced in place.
    assert automatic - set(shown_defaults(option_type)) <= {"header", "quality"}


@pytest.mark.parametrize(
    ("source", "options"),
    [
        pytest.param(encoded(small_photo(), "PNG"), {"k": 16}, id="few colors"),
        pytest.param(encoded(small_photo(), "PNG"), {"max_error": 5}, id="max error"),
        pytest.param(encoded(small_photo(), "PNG"), {"quality": 50}, id="quality"),
        pytest.param(encoded(small_photo(), "PNG"), {"map": "#000,#fff,#f00"}, id="map"),
        pytest.param(CASES / "anim_patches.gif", {}, id="gif"),
    ],
)
def test_the_shown_defaults_give_the_same_picture(source, options):
    typed = shown_defaults(ImageOptions) | options
    assert reduce_image(source, **typed).data == reduce_image(source, **options).data


@pytest.mark.parametrize("source", [FOUR.encode(), workbook(Sheet=[["x", "y"], *FOUR_ROWS])], ids=["text", "workbook"])
def test_the_shown_defaults_give_the_same_table(source):
    typed = shown_defaults(TableOptions) | {"k": 2}
    assert reduce_table(source, **typed).data == reduce_table(source, 2).data


def test_auto_takes_the_metric_of_a_saved_table():
    model = reduce_table(FOUR.encode(), 2, metric="cosine", scale="standard")
    labels = reduce_table(FOUR.encode(), map=model, metric="auto", scale="auto").labels
    assert labels.tolist() == model.labels.tolist()


def test_auto_keeps_the_advice_that_a_named_scale_silences():
    rows = {"grams": [1000, 9000, 5000, 7000], "meters": [1.5, 1.6, 1.9, 1.7]}
    assert reduce_table(rows, 2, scale="auto").notices == reduce_table(rows, 2).notices != []
    assert reduce_table(rows, 2, scale="none").notices == []


def test_the_command_takes_every_shown_default_for_an_image(run):
    photo = encoded(small_photo(), "PNG")
    typed = run(*as_flags(shown_defaults(ImageOptions)), stdin=photo)
    plain = run(stdin=photo)
    assert (typed.stdout, typed.err) == (plain.stdout, plain.err)


def test_the_command_takes_every_shown_default_for_a_table(run):
    typed = run(*as_flags(shown_defaults(TableOptions) | {"k": 2}), stdin=FOUR.encode())
    plain = run("-k", 2, stdin=FOUR.encode())
    assert (typed.stdout, typed.err) == (plain.stdout, plain.err)

"""Gathering what came of each image, for the page that `review` writes."""

from collections.abc import Sequence

from quantize.compare import chosen_record
from quantize.image.picture import Picture
from quantize.image.review.close_up import CloseUp, close_up
from quantize.image.review.page import ReviewedFile, render
from quantize.image.settings import ImageSettings
from quantize.inputs import Input


class Review:
    """The review of one run. It holds a few kilobytes for each picture, and several threads may add to it."""

    def __init__(self, settings: ImageSettings) -> None:
        self._settings = settings
        self._files: list[ReviewedFile] = []

    def look_at(self, source: Input, picture: Picture) -> CloseUp | None:
        """Return a picture's close-up, or None if no pixel changed. The input must not have been written over yet."""
        record = chosen_record(picture.report, self._settings.methods)
        if picture.passed_through or not record["mse"]:
            return None
        if picture.replaces is not None:  # the file itself may have been saved since
            source = Input.of(picture.replaces, source.name)
        settings = self._settings._replace(read=picture.settings.read)  # a search may have lowered the size or the rate
        return close_up(source, picture.data, settings, score=record.get("ssimulacra2"))

    def add(self, name: str, picture: Picture, seen: CloseUp | None) -> None:
        """Take a picture that has been written, with what `look_at` gave for it."""
        if picture.passed_through:  # which writing may have decided
            seen = None
        self._files.append(ReviewedFile(name, picture.input_size, len(picture.data), seen, picture.passed_because))

    def page(self, failures: Sequence[tuple[str, str]], *, is_dry: bool) -> bytes:
        """Return the HTML file. `failures` has the name of each input that failed, and the error's message."""
        return render(self._files, failures, is_dry=is_dry)

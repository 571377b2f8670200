"""What shrinking in place needs to know about a file format."""

from typing import Protocol

from quantize.arrays import Uint8s


class Container(Protocol):
    """A file that has been taken apart into its picture and its metadata.

    Under `strip` it has dropped the metadata already. Each reason that it gives is a phrase that completes "kept, as".
    """

    background: Uint8s | None  # (1, 4) RGBA: a color that the metadata refers to, and so the palette must have
    n_metadata_bytes: int  # the most that `with_metadata` adds

    def picture(self) -> bytes:
        """Return the file for the pipeline, without the metadata that `with_metadata` puts back."""
        ...

    def with_metadata(self, picture: bytes) -> bytes | None:
        """Return a result of the pipeline with this file's metadata, or None if that would not be true of it."""
        ...

    def recompressed(self) -> bytes:
        """Return the file with its samples stored as they are, in as few bytes as that allows."""
        ...

    def has_lost_detail(self) -> bool:
        """Return whether an earlier run has given up detail in this file, so that this one must not."""
        ...

    def marked_as_lossy(self, file: bytes) -> bytes:
        """Return a file that has lost detail, so marked that a later run can tell."""
        ...

    def obstacle(self, *, scaled: bool) -> str | None:
        """Return why the file must be left alone, if it holds something that a change would break."""
        ...

    def reason_for_stored_form(self) -> str | None:
        """Return why the samples must stay as they are stored, if they cannot be given a new palette."""
        ...

"""Opening a video's container with FFmpeg, which also has the last word on whether a file is one."""

from pathlib import Path
from typing import IO, Any

lazy import av

from quantize.extras import missing_extra
from quantize.formats import VIDEO_SUFFIXES

# FFmpeg picks among these by a file's content. It knows others, but those are pictures, sounds and text, or else
# playlists, which would follow a path or a URL that the file names.
CONTAINERS = (
    *("mov", "matroska", "avi", "asf", "flv", "live_flv", "ogg", "nut", "ivf", "yuv4mpegpipe", "rm", "swf", "nsv"),
    *("mpeg", "mpegts", "mxf", "gxf", "dv", "wtv", "dhav", "cine", "ser", "mpjpeg", "flic", "bink", "smk"),
    *("mpegvideo", "m4v", "h261", "h263", "obu", "av1", "vc1", "dirac", "dnxhd"),  # streams that need no container
)
OPEN_OPTIONS = {"format_whitelist": ",".join(CONTAINERS), "protocol_whitelist": "none"}

# The control codes that are no blank, delimiter or escape in text. UTF-16 has zeros, so those do not count either.
BINARY_BYTES = frozenset([*range(2, 9), *range(14, 26)])
LEAST_BINARY_BYTES = 4  # a text may have a stray one


def open_container(file: IO[bytes]) -> Any:
    """Return PyAV's container for a file, read from its start. Raises `av.FFmpegError`."""
    file.seek(0)
    return av.open(file, "r", container_options=OPEN_OPTIONS)


def is_video(file: IO[bytes], head: bytes, name: str) -> bool:
    """Return whether a file that begins with `head`, and has no signature that we know, holds a video.

    PyAV is slow to import, so it is not asked about text. Where it is not installed, the file's name decides.
    """
    if sum(map(head.count, BINARY_BYTES)) < LEAST_BINARY_BYTES:
        return False
    if missing_extra("av", "video"):
        return Path(name).suffix.lower() in VIDEO_SUFFIXES
    try:
        with open_container(file) as container:
            return any(stream.codec_context and stream.codec_context.width for stream in container.streams.video)
    except av.FFmpegError:
        return False

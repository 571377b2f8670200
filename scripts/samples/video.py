"""Writing frames as H.264 video."""

from collections.abc import Sequence
from pathlib import Path

import av
from PIL import Image

QUALITY = "20"  # x264's constant rate factor, at which little is lost


def write_video(path: Path, frames: Sequence[Image.Image], *, rate: int) -> None:
    """Write the frames to an MP4 file that plays `rate` of them a second."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, options={"crf": QUALITY, "threads": "1"})
        stream.width, stream.height = frames[0].size
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())

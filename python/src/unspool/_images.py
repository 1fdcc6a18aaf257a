"""Camera frames as NumPy arrays. The host decodes them."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa

from ._api import read
from ._flags import Selection, Sources

if TYPE_CHECKING:
    from numpy.typing import NDArray


def images(
    sources: Sources, topic: str | None = None, **selection: Unpack[Selection]
) -> Generator[tuple[int, "NDArray[Any]"], None, None]:
    """Yield the time in nanoseconds and the pixels of each frame of a camera. The keywords are those of `read`.

    An array is height by width, with a third axis for RGB or RGBA, and is the caller's to change.
    A time at which `every` finds no frame within `tolerance` is left out.

    >>> for time, pixels in unspool.images("drive.mcap", "/camera/image_raw", every="1s"):
    ...     print(time, pixels.shape)
    """
    for name in ("image", "select", "timestamps"):
        if selection.get(name) is not None:
            raise TypeError(f"images takes no {name!r}; for other columns, use read with image='pixels'")
    try:
        import numpy  # noqa: F401
    except ImportError as error:
        raise ImportError("images needs NumPy; install it, or unspool's `numpy` extra") from error
    selection["image"] = "pixels"
    with read(sources, topic, **selection) as reader:
        for batch in reader:
            for time, pixels in zip(batch["_index"].to_pylist(), arrays(batch), strict=True):
                if pixels is not None:
                    yield time, pixels.copy()


def arrays(rows: pa.RecordBatch | pa.Table) -> Iterator["NDArray[Any] | None"]:
    """Yield a view of each row of `--image pixels`, or None where it has no image."""
    import numpy as np

    layouts = rows.select(["height", "width", "channels", "type"]).to_pylist()
    for data, layout in zip(rows["data"], layouts, strict=True):
        if not data.is_valid:
            yield None
            continue
        samples = np.frombuffer(data.as_buffer(), np.dtype(layout["type"]).newbyteorder("<"))
        pixels = samples.reshape(layout["height"], layout["width"], layout["channels"])
        yield pixels[:, :, 0] if layout["channels"] == 1 else pixels

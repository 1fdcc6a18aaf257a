"""Read robot logs into Apache Arrow.

>>> import unspool
>>> imu = unspool.read_pandas("drive.mcap", topic="/imu")

`unspool.spark` is a data source for Spark, `unspool.lerobot` makes training sets, and `unspool.plugin` is for writing
decoders.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._api import Topic, execute, info, plan, read, read_pandas, schema, topics
from ._client import Client, connect
from ._errors import UnspoolError, UnspoolWarning
from ._images import images
from ._scan import scan

__all__ = [
    "Client",
    "Topic",
    "UnspoolError",
    "UnspoolWarning",
    "connect",
    "execute",
    "images",
    "info",
    "plan",
    "read",
    "read_pandas",
    "scan",
    "schema",
    "topics",
]

if TYPE_CHECKING:
    from . import lerobot as lerobot
    from . import spark as spark
else:

    def __getattr__(name: str) -> Any:
        # Every Python plugin imports this package as it starts, and should not wait for NumPy or Spark.
        if name in ("lerobot", "spark"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Write ../layouts_ros1.txt, and md5sums.txt for its test, from the classes that ROS 1 generates.

usage: make_ros1.py DIR     DIR is dist-packages with Debian's python3-*-msgs, python3-tf,
                            python3-roscpp-msg and python3-dynamic-reconfigure
"""

import re
import sys
from pathlib import Path

HERE = Path(__file__).parent
HEAD = """\
# The standard ROS 1 messages, in the form of layouts.txt. They have their constants too, as
# NAME=value:type, since those count towards the md5 sum.
"""
# The fields that Noetic added, and the sum before that.
MELODIC = {"sensor_msgs/BatteryState": ({"temperature", "cell_temperature"}, "476f837fa6771f6e16e3bf4ef96f8770")}


def members(package: str, text: str) -> list[str]:
    lines = [line.partition("#")[0].split(maxsplit=1) for line in text.partition("\n====")[0].splitlines()]
    return [f"{''.join(rest.split())}:{kind.removeprefix(package + '/')}" for kind, rest in filter(None, lines)]


def attribute(source: str, name: str) -> str:
    found = re.search(rf'{name} = ("""|")(.*?)\1', source, re.DOTALL)
    assert found, name
    return found[2]


def main(folder: Path) -> None:
    layouts, sums, last = [], [], ""
    for path in sorted(folder.glob("*/msg/_[A-Za-z]*.py")):
        source = path.read_text()
        name = attribute(source, "  _type")
        package, base = name.split("/")
        if package != last:
            layouts.append(f"\n[{package}]")
        usual, last = members(package, attribute(source, "_full_text")), package
        layouts.append(" ".join([base, *usual]))
        sums.append(f"{name} {attribute(source, '_md5sum')}")
        if name in MELODIC:
            added, md5 = MELODIC[name]
            layouts.append(" ".join([base + "@melodic", *(m for m in usual if m.partition(":")[0] not in added)]))
            sums.append(f"{name} {md5}")
    (HERE.parent / "layouts_ros1.txt").write_text(HEAD + "\n".join(layouts) + "\n")
    (HERE / "md5sums.txt").write_text("\n".join(sums) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

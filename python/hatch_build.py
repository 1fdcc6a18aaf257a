"""The build hook: a wheel gets the host as its `unspool` command, and an sdist gets the Go sources to build it from."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HOST = "./cmd/unspool"
SDIST_FOLDER = "go"

# The binary is static, so on Linux one wheel serves glibc and musl. The macOS version is the oldest that Go supports.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class HostHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch: str | None = None
        self.module = find_module(Path(self.root))
        if self.target_name == "sdist":
            self.add_sources(build_data)
        else:
            self.add_host(build_data)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.scratch:
            shutil.rmtree(self.scratch)

    def add_host(self, build_data: dict[str, Any]) -> None:
        system, processor = self.go("env", "GOOS", "GOARCH").split()
        self.scratch = tempfile.mkdtemp(prefix="unspool-wheel-")
        binary = Path(self.scratch, "unspool.exe" if system == "windows" else "unspool")
        self.go("build", "-ldflags=-s -w", "-o", str(binary), HOST)
        build_data["shared_scripts"][str(binary)] = binary.name
        build_data["extra_metadata"][str(self.module / "LICENSE")] = "LICENSE"
        build_data["pure_python"] = False
        if tag := PLATFORM_TAGS.get(f"{system}/{processor}"):
            build_data["tag"] = f"py3-none-{tag}"
        else:
            build_data["infer_tag"] = True

    def add_sources(self, build_data: dict[str, Any]) -> None:
        # Ignored files are those for other systems, where the sdist must build too.
        files = "".join(
            '{{range .KIND}}{{$.Dir}}/{{.}}{{"\\n"}}{{end}}'.replace("KIND", kind)
            for kind in ("GoFiles", "IgnoredGoFiles", "SFiles", "EmbedFiles")
        )
        listed = self.go("list", "-deps", "-f", "{{if and .Module .Module.Main}}" + files + "{{end}}", HOST)
        paths = [Path(line).resolve() for line in listed.splitlines() if line and not line.endswith("_test.go")]
        for path in [*paths, *(self.module / name for name in ("go.mod", "go.sum", "LICENSE"))]:
            build_data["force_include"][str(path)] = f"{SDIST_FOLDER}/{path.relative_to(self.module).as_posix()}"

    def go(self, *arguments: str) -> str:
        go = shutil.which("go")
        if go is None:
            raise RuntimeError("building unspool needs Go, and `go` is not on PATH; install Go, or install a wheel")
        environment = {**os.environ, "CGO_ENABLED": "0", "GOWORK": "off"}
        return subprocess.check_output([go, *arguments], cwd=self.module, env=environment, encoding="utf-8")


def find_module(project: Path) -> Path:
    """Return the folder of the Go module: inside an sdist, or above the project in a checkout."""
    for folder in (project / SDIST_FOLDER, project.resolve().parent):
        if (folder / "go.mod").is_file() and (folder / HOST).is_dir():
            return folder.resolve()
    raise RuntimeError(f"no Go sources are beside {project}; build from a whole checkout, or from an sdist")

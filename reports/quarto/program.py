"""Which Quarto to run, and in what environment."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from tablesurvey.reports.cache import cache_folder
from tablesurvey.tasks.outcomes import InputError

OLDEST_VERSION = (1, 7)  # the PDF needs its Typst
INSTALLED_SERIES = "1.9"
COMPLETE_MARK = "complete"  # written last, so a killed installation is never taken for one

GET_QUARTO = (
    f"Install Quarto {OLDEST_VERSION[0]}.{OLDEST_VERSION[1]} or later from https://quarto.org "
    "and put it on PATH, or give its path in the `quarto` setting."
)

# A document can print any variable of Quarto's environment, so it gets only what it needs.
INHERITED = re.compile(
    r"PATH|PATHEXT|HOME|USERPROFILE|(LOCAL)?APPDATA|SYSTEMROOT|COMSPEC|TMPDIR|TE?MP|LANG|LC_\w+"
    r"|LD_LIBRARY_PATH|XDG_\w+|DENO_DIR|TYPST_FONT_PATHS"
    r"|QUARTO_(DENO|DENO_DOM|PANDOC|ESBUILD|DART_SASS|TYPST|SHARE_PATH)"
)
# A render is over before V8's optimiser or its major collections could pay for themselves. Deno
# refuses an option that it does not know, so later releases of Quarto do not get these.
V8_OPTIONS = "--no-opt,--initial-old-space-size=256,--min-semi-space-size=8,--single-threaded-gc"
NEWEST_TRIED = (1, 9)
CONDA_TOOLS = {
    "DENO": "deno",
    "PANDOC": "pandoc",
    "ESBUILD": "esbuild",
    "DART_SASS": "sass",
    "TYPST": "typst",
}


@dataclass(frozen=True)
class Quarto:
    program: Path

    def environment(self) -> dict[str, str]:
        is_tried = (self.version or ()) <= NEWEST_TRIED
        return self._plain_environment() | {"QUARTO_DENO_V8_OPTIONS": V8_OPTIONS * is_tried}

    def _plain_environment(self) -> dict[str, str]:
        inherited = {k: v for k, v in os.environ.items() if INHERITED.fullmatch(k.upper())}
        return inherited | self._conda_parts() | {"NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"}

    @cached_property
    def version(self) -> tuple[int, ...] | None:
        """Major and minor version, or None for a program that does not answer as Quarto does."""
        answer = subprocess.run(
            [self.program, "--version"],
            env=self._plain_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        found = re.match(r"(\d+)\.(\d+)\.\d+", answer.stdout)
        if not found and answer.returncode and (notice := memory_limit_notice()):
            raise InputError(f"{self.program} cannot start. {notice}")
        return tuple(map(int, found.groups())) if found else None

    def supported(self) -> bool:
        return (self.version or ()) >= OLDEST_VERSION

    def _conda_parts(self) -> dict[str, str]:
        """conda-forge's build finds its tools through variables that activation would set."""
        prefix = self.program.resolve().parent.parent
        plugin = next(prefix.glob("lib/deno_dom.*"), None)
        if plugin is None:
            return {}
        tools = {k: shutil.which(name, path=prefix / "bin") for k, name in CONDA_TOOLS.items()}
        parts = tools | {"DENO_DOM": str(plugin), "SHARE_PATH": str(prefix / "share" / "quarto")}
        return {f"QUARTO_{k}": path for k, path in parts.items() if path}


def locate(
    path: str | Path | None = None,
    may_download: bool = True,
    announce: Callable[[str], None] = lambda message: print(message, file=sys.stderr),
) -> Quarto:
    """The Quarto at `path`; else the one on PATH, from the `quarto-cli` package or in the cache.

    Where there is none that is recent enough, conda-forge's build is installed in the cache.
    """
    if path is not None:
        return _named(Path(path).expanduser())
    for program in (shutil.which("quarto"), _from_package()):
        if program and (quarto := Quarto(Path(program).absolute())).supported():
            return quarto
    prefix = cache_folder() / f"quarto-{INSTALLED_SERIES}"
    if not is_installed(prefix):
        if not may_download:
            raise InputError(
                f"The report needs Quarto, and the settings forbid downloading it. {GET_QUARTO}"
            )
        announce(
            f"Installing Quarto {INSTALLED_SERIES} from conda-forge into {prefix} "
            "(about 120 MB to download, this once)."
        )
        _install(prefix)
    return _named(_bin_folder(prefix))


def memory_limit_notice() -> str | None:
    """Why Quarto fails, if this process's address space is limited."""
    if sys.platform == "win32":
        return None
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return None
    return (
        f"Virtual memory is limited to {limit / 2**30:.1f} GiB (ulimit -v), and Quarto's "
        "JavaScript engine reserves tens of gigabytes of it to start, though it uses little. "
        "Lift that limit, or cap real memory instead, with a container or a cgroup."
    )


def is_installed(prefix: Path) -> bool:
    return (prefix / COMPLETE_MARK).exists() and bool(_program_in(_bin_folder(prefix)))


def _named(path: Path) -> Quarto:
    program = _program_in(path) or _program_in(path / "bin") or shutil.which(path)
    if program is None:
        raise InputError(f"There is no Quarto program at {path}. {GET_QUARTO}")
    quarto = Quarto(Path(program).absolute())
    if not quarto.supported():
        raise InputError(f"{program} is not a supported version of Quarto. {GET_QUARTO}")
    return quarto


def _from_package() -> str | None:
    package = find_spec("quarto_cli")
    # It has no __init__.py, and so no origin, but only folders.
    folders = (package and package.submodule_search_locations) or ()
    return next(filter(None, (_program_in(Path(folder, "bin")) for folder in folders)), None)


def _program_in(folder: Path) -> str | None:
    return shutil.which("quarto", path=str(folder))


def _bin_folder(prefix: Path) -> Path:
    return prefix / "Library" / "bin" if sys.platform == "win32" else prefix / "bin"


def _install(prefix: Path) -> None:
    # A process of its own, since a notebook's event loop would refuse the installer's.
    installer = subprocess.run(
        [sys.executable, "-P", "-m", "tablesurvey.reports.quarto.install", prefix],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if not is_installed(prefix):
        cause = installer.stderr.strip().rpartition("\n")[2].strip()
        raise InputError(f"Quarto could not be installed from conda-forge ({cause}). {GET_QUARTO}")

"""Install conda-forge's Quarto into the folder named on the command line."""

import asyncio
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from rattler import Gateway, VirtualPackage, install, solve

from tablesurvey.reports.quarto.program import COMPLETE_MARK, INSTALLED_SERIES, is_installed


def install_once(prefix: Path) -> None:
    """Install in place, since conda packages record their path. Runs at once take turns."""
    with FileLock(f"{prefix}.lock"):
        if is_installed(prefix):
            return
        downloads = Path(f"{prefix}.downloads")
        (prefix / COMPLETE_MARK).unlink(missing_ok=True)
        for leftover in (prefix, downloads):
            if leftover.exists():
                shutil.rmtree(leftover)
        asyncio.run(_download(prefix, downloads))
        shutil.rmtree(downloads)
        (prefix / COMPLETE_MARK).touch()


async def _download(prefix: Path, downloads: Path) -> None:
    records = await solve(
        ["conda-forge"],
        [f"quarto {INSTALLED_SERIES}.*"],
        gateway=Gateway(cache_dir=downloads / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    install_once(Path(sys.argv[1]))

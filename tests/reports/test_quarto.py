import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import psutil
import pytest

from tablesurvey.reports.quarto import Quarto, QuartoFailed, Standby, install, locate, program
from tablesurvey.tasks.outcomes import InputError


def stub(folder, version):
    """A program that only tells its version."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "quarto"
    path.write_text(f"#!/bin/sh\necho {version}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no Quarto and an empty cache."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(program, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(program, "find_spec", lambda name: None)
    return tmp_path


@pytest.fixture
def downloads(monkeypatch):
    """Stands in for conda-forge, and lists what each installation found in its folder."""
    found = []

    async def download(prefix, cache):
        found.append(list(prefix.glob("*")))
        cache.mkdir()
        stub(prefix / "bin", "1.9.0")

    monkeypatch.setattr(install, "_download", download)
    monkeypatch.setattr(program, "_install", install.install_once)
    return found


def test_the_setting_comes_before_the_path(bare):
    on_path, named = stub(bare / "bin", "1.8.1"), stub(bare / "own" / "bin", "1.7.0")
    assert locate().program == on_path
    assert locate(named).program == locate(bare / "own").program == named


def test_the_quarto_cli_package_is_found_off_the_path(bare, monkeypatch):
    packaged = stub(bare / "site" / "quarto_cli" / "bin", "1.11.9")
    monkeypatch.syspath_prepend(bare / "site")
    monkeypatch.setattr(program, "find_spec", find_spec)
    assert locate(may_download=False).program == packaged


@pytest.mark.parametrize(("version", "cause"), [("1.3.450", "supported"), (None, "no Quarto")])
def test_a_wrong_setting_is_an_error_and_not_replaced(bare, version, cause):
    stub(bare / "bin", "1.9.0")
    if version:
        stub(bare / "own", version)
    with pytest.raises(InputError, match=cause):
        locate(bare / "own" / "quarto")


def test_a_forbidden_download_says_how_to_get_quarto(bare, downloads):
    with pytest.raises(InputError, match=r"forbid.*quarto\.org"):
        locate(may_download=False)
    assert not downloads


def test_quarto_is_installed_once_and_says_so_if_the_path_has_an_old_one(bare, downloads):
    stub(bare / "bin", "1.2.0")
    said = []
    first = locate(announce=said.append)
    assert first == locate(may_download=False, announce=said.append)
    assert first.version == (1, 9)
    assert len(said) == len(downloads) == 1
    assert "conda-forge" in said[0]


def test_a_killed_installation_is_cleared_and_done_again(bare, downloads):
    stub(bare / "quarto-1.9" / "bin", "1.9.0")
    (bare / "quarto-1.9.downloads").mkdir()
    locate(announce=lambda message: None)
    assert downloads == [[]]


def test_runs_at_once_install_once(bare, downloads):
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: locate(announce=lambda message: None), range(4)))
    assert len(found) == len(downloads) == 1


def test_a_document_cannot_print_the_environment(quarto, monkeypatch):
    monkeypatch.setenv("DATABASE_PASSWORD", "hunter2")
    with Standby(quarto) as standby:
        standby.begin("`{{< env HOME >}} {{< env DATABASE_PASSWORD >}}`")
        page = standby.result().decode()
    assert os.environ["HOME"] in page
    assert "hunter2" not in page


def test_a_failure_carries_quartos_message(quarto):
    with Standby(quarto) as standby, pytest.raises(QuartoFailed, match="YAML"):
        standby.begin("---\ntitle: [unclosed\n---\n")
        standby.result()
    assert not standby.folder.exists()


def test_a_waiting_quarto_ends_when_its_owner_is_killed(quarto, tmp_path):
    script = (
        "from pathlib import Path; from tablesurvey.reports.quarto import Quarto, Standby;"
        f"waiting = Standby(Quarto(Path({str(quarto.program)!r}))); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as owner:
        owner.stdout.readline()
        started = psutil.Process(owner.pid).children()
        owner.kill()
    assert started
    assert not psutil.wait_procs(started, timeout=60)[1]


def test_a_program_that_is_not_quarto_has_no_version(tmp_path):
    assert Quarto(stub(tmp_path, "hello")).version is None


def test_a_failed_download_is_one_message(bare, closed_port, monkeypatch):
    for variable in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{closed_port}")
    for variable in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(InputError, match="could not be installed") as raised:
        locate(announce=lambda message: None)
    assert "Traceback" not in str(raised.value)


def test_python_may_lie_in_a_folder_with_spaces(quarto, tmp_path, monkeypatch):
    linked = tmp_path / "my python"
    linked.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(linked))
    with Standby(quarto) as standby:
        standby.begin("Arrived")
        assert b"Arrived" in standby.result()


def test_a_limit_on_virtual_memory_is_named_as_the_cause():
    script = (
        "import resource; from tablesurvey.reports.quarto import Standby, locate\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))\n"
        "with Standby(locate(may_download=False)) as quarto: quarto.begin('x'); quarto.result()"
    )
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "limited to 2.0 GiB (ulimit -v)" in failure.stderr

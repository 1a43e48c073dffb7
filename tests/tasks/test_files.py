import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tablesurvey.tasks import files
from tablesurvey.tasks.scratch import ScratchFolder


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(b"old")
    return path


def test_a_failed_write_keeps_the_old_file_and_names_it(old):
    with pytest.raises(OSError, match=r"No space.*rows\.csv"), files.replacing(old) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(path, path.read_bytes()) for path in old.parent.iterdir()] == [(old, b"old")]


def test_links_and_permissions_outlast_a_write(old):
    old.chmod(0o600)
    link = old.with_name("latest.csv")
    link.symlink_to(old)
    files.write_file(link, b"new")
    assert (link.is_symlink(), old.read_bytes()) == (True, b"new")
    assert old.stat().st_mode & 0o777 == 0o600


def test_a_rename_waits_for_another_program_to_let_go(old, monkeypatch):
    refusals = [PermissionError(errno.EACCES, "Access is denied")] * 2

    def replace_as_on_windows(source, target):
        if refusals:
            raise refusals.pop()
        os.replace(source, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    files.write_file(old, b"new")
    assert old.read_bytes() == b"new"


def test_the_scratch_folder_of_a_killed_process_goes_and_that_of_a_live_one_stays(tmp_path):
    script = (
        "import os, pathlib, sys; from tablesurvey.tasks.scratch import ScratchFolder\n"
        "held = ScratchFolder(pathlib.Path(sys.argv[1])); os.kill(os.getpid(), 9)"
    )
    (tmp_path / "tablesurvey-notes").mkdir()
    with ScratchFolder(tmp_path) as live:
        subprocess.run([sys.executable, "-c", script, tmp_path])
        assert len(list(tmp_path.iterdir())) == 3
        ScratchFolder(tmp_path).close()
        assert set(tmp_path.iterdir()) == {live.path, tmp_path / "tablesurvey-notes"}

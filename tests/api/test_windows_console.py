"""What Windows does to a command's arguments and output, simulated."""

AS_WINDOWS = """
import os, types, click.core
click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
"""


def test_a_glob_arrives_whole_and_redirected_output_takes_any_text(command):
    for month in (1, 2):
        (command.folder / f"{month}.csv").write_text(f"x,y\n{month},a\n{month + 5},b\n")
    command.environment["PYTHONIOENCODING"] = "cp1252"
    options = ("--direct", "--name", "東京", "--variants", "auto")
    out = command("run", "*.csv", *options, module=command.patched(AS_WINDOWS)).stdout
    assert out.startswith("東京, version 1") and "4 rows" in out

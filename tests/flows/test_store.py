import errno
import re
import shutil
from pathlib import PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tablesurvey
from tablesurvey.flows import publishing
from tablesurvey.flows.store.workspace import Workspace


def stored(folder):
    files = (folder / "datasets").glob("*/v*/**/*")
    return {file: file.read_bytes() for file in files if file.is_file()}


@pytest.fixture
def store(tmp_path):
    def run(rows, **chosen):
        chosen = {"name": "parcels", "variants": "auto"} | chosen
        return tablesurvey.survey(rows, workspace=tmp_path / "surveys", **chosen).to_dict()

    return run


def test_versions_follow_content_and_compare_with_the_last_other(store, parcels, tmp_path):
    def place(seed, **chosen):
        dataset = store(parcels(seed), **chosen)["dataset"]
        return dataset["version"], dataset["baseline"]

    assert [place(0), place(0)] == [(1, None), (1, None)]
    assert len(list((tmp_path / "surveys/datasets/parcels/v1").iterdir())) == 1
    first = stored(tmp_path / "surveys")
    assert [place(1), place(1, ignore="depot"), place(0)] == [(2, "v1"), (2, "v1"), (1, "v2")]
    assert [place(2), place(2, baseline="v2")] == [(3, "v1"), (3, "v2")]
    assert first.items() <= stored(tmp_path / "surveys").items()
    with pytest.raises(tablesurvey.InputError, match="v1, v2, v3"):
        place(2, baseline="v9")


def test_the_same_table_saved_another_way_is_the_same_version(store, parcels, tmp_path):
    parcels().write_csv(tmp_path / "a.csv", separator=";", line_terminator="\r\n")
    parcels().write_parquet(tmp_path / "b.parquet")
    assert store(tmp_path / "a.csv")["dataset"] == store(tmp_path / "b.parquet")["dataset"]


def test_two_files_with_one_stem_are_two_datasets_even_after_a_move(parcels, tmp_path):
    def name_of(home, year):
        source = home / year / "sales.csv"
        found = tablesurvey.survey(source, variants="auto", workspace=home / "surveys")
        return found.to_dict()["dataset"]["name"]

    for seed, year in enumerate(("2023", "2024")):
        (tmp_path / "old" / year).mkdir(parents=True)
        parcels(seed).write_csv(tmp_path / "old" / year / "sales.csv")
    names = [name_of(tmp_path / "old", year) for year in ("2023", "2024")]
    assert names[0] == "sales" != names[1]
    shutil.move(tmp_path / "old", tmp_path / "new")
    assert [name_of(tmp_path / "new", year) for year in ("2023", "2024")] == names


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.text(min_size=1, max_size=40).filter(str.strip)
        | st.sampled_from(["..", "../x", "/etc", "a/b", "A", "a", ".", "a\\b", "index.html"]),
        min_size=2,
        unique=True,
    )
)
def test_each_name_has_a_folder_of_its_own_inside_the_workspace(tmp_path_factory, names):
    workspace = Workspace.at(tmp_path_factory.getbasetemp() / "names")
    folders = []
    for name in names:
        with workspace.claim(name, "stem", None, print) as dataset:
            folders.append(dataset.folder.resolve())
    assert {folder.parent for folder in folders} == {workspace.root / "datasets"}
    assert len({folder.name.lower() for folder in folders}) == len(names)


def test_a_failed_write_leaves_no_half_version(store, parcels, tmp_path, monkeypatch):
    def disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store(parcels(0))
    before = stored(tmp_path / "surveys")
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "save_provenance", disk_full)
        with pytest.raises(OSError, match="No space"):
            store(parcels(1))
    assert stored(tmp_path / "surveys") == before
    folder = tmp_path / "surveys/datasets/parcels"
    assert [path.name for path in folder.iterdir() if path.is_dir()] == ["v1"]
    assert store(parcels(1))["dataset"]["version"] == 2


def test_index_pages_link_every_version_and_show_names_as_typed(store, parcels, tmp_path):
    store(parcels(0), name="<b>x</b>")
    grams = parcels(1).with_columns(mass=parcels(1)["mass"] * 1000)
    assert store(grams, name="<b>x</b>")["changes"][0]["severity"] == "alarm"
    (page,) = (tmp_path / "surveys/datasets").glob("*/index.html")
    for index in (page, tmp_path / "surveys/index.html"):
        text = index.read_text()
        assert "&lt;b&gt;x" in text and "<b>x" not in text and "1 alarm" in text
        links = re.findall(r'<a href="([^"#]+)', text)
        assert len(links) >= 2 and all((index.parent / link).is_file() for link in links)


def test_the_index_of_a_private_survey_links_only_to_private_ones(store, parcels, tmp_path):
    store(parcels(0))
    store(parcels(1), private=True)
    page = (tmp_path / "surveys/datasets/parcels/index.html").read_text()
    assert {link[:3] for link in re.findall(r'<a href="([^"#]+)', page)} == {"v2/"}


@pytest.mark.parametrize("name", ["aux", "CON", "nul!", "com1"])
def test_no_folder_takes_the_name_of_a_windows_device(name, tmp_path):
    with Workspace.at(tmp_path).claim(name, "stem", None, print) as dataset:
        names = [dataset.folder.name, *(lock.name for lock in tmp_path.glob(".locks/*"))]
    assert not any(PureWindowsPath(name).is_reserved() for name in names)


def test_a_stored_folder_with_such_a_name_stays_in_use(tmp_path):
    (tmp_path / "datasets" / "aux").mkdir(parents=True)
    with Workspace.at(tmp_path).claim("aux", "stem", None, print) as dataset:
        assert dataset.folder.name == "aux"

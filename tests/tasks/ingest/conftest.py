import pytest

from tablesurvey.tasks.ingest import ReadOptions, fetch, read


@pytest.fixture
def reading(tmp_path):
    """Read a source. Text or bytes are first saved as a file called `name`."""

    def run(source, name="table.csv", **settings):
        if isinstance(source, str | bytes):
            path = tmp_path / name
            path.write_bytes(source.encode() if isinstance(source, str) else source)
            source = path
        options, scratch = ReadOptions(**settings), tmp_path / ".scratch"
        return read(fetch(source, options, scratch, settle=False), options, scratch)

    return run


@pytest.fixture
def columns(reading):
    """Read a source into a dict of lists."""
    return lambda *source, **settings: (
        reading(*source, **settings).table.to_polars().to_dict(as_series=False)
    )


@pytest.fixture
def column(reading):
    """Read cells as one column of a CSV file: its kind, its values, and the notes by kind."""

    def run(cells, header="x", separator=",", **settings):
        lines = [f'"{cell}"{separator}a' for cell in cells]
        found = reading("\n".join([f"{header}{separator}other", *lines]), header_rows=1, **settings)
        values = found.table.to_polars().to_series().to_list()
        return found.table.columns[0].kind, values, {note.kind: note for note in found.notes}

    return run

"""One schedule through five runs, as its owner sees them: in a browser, a terminal and an inbox.

The runs are healthy, broken, unchanged, repaired and failed, in that order.
"""

import http.server
import json
import re
import threading
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

import httpx
import polars as pl
import pytest
from playwright.sync_api import expect

SCHEDULING = Path(__file__).parents[2] / "docs" / "scheduling.md"
RUNS = ("healthy", "broken", "unchanged", "repaired", "failed")
TYPED_NAME = "second look"
ENDED = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
PATIENCE_MS = 60_000


@dataclass
class Watched:
    runs: dict = field(default_factory=dict)
    indexes: dict = field(default_factory=dict)  # after each run: the workspace's, the dataset's
    printed: list = field(default_factory=list)
    errors: str = ""


@pytest.fixture(scope="module")
def inbox():
    """A webhook on loopback, and the messages that it gets."""
    messages = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", messages
        server.shutdown()


@pytest.fixture(scope="module")
def page(ui, browser):
    """The server goes by the name localhost, and not by the number that it printed."""
    address = ui.address.replace("127.0.0.1", "localhost")
    context = browser.new_context(base_url=address, viewport={"width": 1400, "height": 1400})
    context.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    yield context.new_page()
    context.close()


@pytest.fixture(scope="module")
def owner(ui, command_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    return command_in(
        folder,
        PREFECT_API_URL=f"{ui.address}/api".replace("127.0.0.1", "localhost"),
        PREFECT_HOME=str(folder / "prefect"),
        DO_NOT_TRACK="1",
        PREFECT_RUNNER_POLL_FREQUENCY="1",
    )


@pytest.fixture(scope="module")
def automation(ui, owner, inbox):
    """The one in the manual."""
    body = {"subject": "{{subject}}", "body": "{{body}}"}
    hook = {"name": "inbox", "url": inbox[0], "json_data": body, "allow_private_urls": True}
    (text,) = re.findall(r"```yaml\n(.*?)```", SCHEDULING.read_text(), re.S)
    block = ui.create_block("custom-webhook", "inbox", hook)
    (owner.folder / "alarms.yaml").write_text(text.replace("BLOCK_ID", block))
    owner("automation", "create", "--from-file", "alarms.yaml", module="prefect")
    yield
    for created in ui.api("automations/filter", {}):
        httpx.delete(f"{ui.address}/api/automations/{created['id']}", trust_env=False)


@pytest.fixture(scope="module")
def watched(ui, owner, page, automation, parcels, eventually):
    half_blank = pl.when(pl.int_range(pl.len()) % 2 == 0).then("width")
    broken = parcels(61).with_columns(pl.col("mass") * 1000, width=half_blank)
    exports = {"healthy": parcels(60), "broken": broken, "repaired": parcels(61)}
    timing = ("--interval", "9w", "--timezone", "Europe/Lisbon")
    source = ("orders-*.csv", "--newest", "--name", "orders", "--variants", "auto,rank")
    found = Watched()

    def read_feed(path):
        page.goto(path)
        feed = page.locator(".feed")
        if not path.startswith("/reports/datasets"):
            feed = feed.filter(has=page.get_by_role("link", name="orders", exact=True))
        return feed.locator(".state").inner_text(), feed.inner_text()

    with owner.serving(
        "schedule", *source, *timing, "--workspace", ui.command.workspace
    ) as serving:
        assert serving.stdout.readline().startswith("Serving orders.")
        named = {"deployments": {"name": {"any_": ["orders"]}}}
        (deployment,) = eventually(lambda: ui.api("deployments/filter", named))
        for number, kind in enumerate(RUNS):
            if kind in exports:
                exports[kind].write_csv(owner.folder / f"orders-{number}.csv")
            if kind == "failed":
                page.goto(f"/deployments/deployment/{deployment['id']}/run")
                page.get_by_label("Run Name").fill(TYPED_NAME)
                page.get_by_label("Target (Optional)").fill("dept")
                page.get_by_role("button", name="Submit").click()
            else:
                ui.api(f"deployments/{deployment['id']}/create_flow_run", {})
            query = named | {"flow_runs": ENDED, "sort": "START_TIME_ASC", "offset": number}
            (found.runs[kind],) = eventually(partial(ui.api, "flow_runs/filter", query))
            found.printed.append(serving.stdout.readline())
            pages = ("/reports/index.html", "/reports/datasets/orders/index.html")
            found.indexes[kind] = list(map(read_feed, pages))
    found.errors = (owner.folder / "schedule.log").read_text()
    return found


def open_log(page, run, last):
    """The lines on the run's first page, once the last has come."""
    page.goto(f"/runs/flow-run/{run['id']}")
    lines = page.get_by_role("log").get_by_role("listitem")
    expect(lines.last).to_contain_text(last)
    return [" ".join(line.split()) for line in lines.all_inner_texts()]


def test_the_list_of_runs_shows_trouble(watched, page):
    page.goto("/runs")
    for name, state, tags in [
        ("orders v1", "Completed", []),
        ("orders v2: 2 alarms", "Alarm", ["alarm"]),
        ("orders v2: unchanged, 2 alarms", "Alarm", ["alarm", "unchanged"]),
        ("orders v3: repaired", "Completed", ["repaired"]),
        (TYPED_NAME, "Failed", []),
    ]:
        link = page.get_by_role("link", name=name, exact=True)
        card = page.get_by_role("listitem").filter(has=link).first
        expect(card.get_by_text(state, exact=True)).to_be_visible()
        known = ("alarm", "repaired", "unchanged")
        assert [tag for tag in known if card.get_by_text(tag, exact=True).count()] == tags


def test_the_first_page_has_the_findings_and_a_link_to_the_report(watched, page):
    headline, findings = open_log(page, watched.runs["healthy"], "Findings")
    assert "orders v1. Report:" in headline and "600 rows" in findings
    link = page.get_by_role("log").get_by_role("link").get_attribute("href")
    assert link.startswith("http://localhost:")
    page.goto(link)
    expect(page.get_by_role("heading", level=1).first).to_contain_text("orders")
    assert page.request.get(link.replace("report.html", "labels.parquet")).status == 404


@pytest.mark.parametrize(
    ("kind", "opening"), [("broken", "Alarm"), ("unchanged", "Standing alarm")]
)
def test_each_alarm_is_a_warning_while_it_stands(watched, page, kind, opening):
    _, *warnings, _ = open_log(page, watched.runs[kind], "Findings")
    columns = [re.match(rf"WARNING {opening}: (\w+)", line)[1] for line in warnings]
    assert sorted(columns) == ["mass", "width"]


def test_a_repair_clears_the_warnings(watched, page):
    log = " ".join(open_log(page, watched.runs["repaired"], "Findings"))
    assert "The alarms of v2 have cleared." in log and "WARNING" not in log


def test_a_failure_logs_one_cause(watched, page):
    (line,) = open_log(page, watched.runs["failed"], "Did you mean 'depot'?")
    assert "ERROR Unknown column 'dept'" in line and "Traceback" not in line


def test_the_tasks_are_the_stages_and_no_edge_is_implied(watched, ui):
    expected = {
        "ingest": set(),
        "profile": {"ingest"},
        "preprocess (auto)": {"ingest"},
        "train map (auto)": {"preprocess (auto)"},
        "cluster (auto)": {"train map (auto)", "profile"},
        "preprocess (rank)": {"ingest"},
        "train map (rank)": {"preprocess (rank)"},
        "cluster (rank)": {"train map (rank)"},
        "rules": {"cluster (auto)"},
        "relevance": {"rules"},
        "compare": {"rules", "cluster (rank)"},
        "render": {"relevance", "compare"},
    }
    tasks = ui.of_run("task_runs", watched.runs["broken"])
    names = {task["id"]: task["name"] for task in tasks}
    sources = {t["name"]: {names[s["id"]] for s in t["task_inputs"]["after"]} for t in tasks}
    assert sources == expected and len(tasks) == len(expected)
    assert [task["name"] for task in ui.of_run("task_runs", watched.runs["unchanged"])] == [
        "ingest"
    ]


def test_the_artifacts_have_tables_and_a_link_that_works(watched, ui, page):
    artifacts = {a["key"]: a["data"] for a in ui.of_run("artifacts", watched.runs["broken"])}
    subjects = ("findings", "clusters", "variants", "changes")
    assert set(artifacts) == {f"orders-{subject}" for subject in subjects}
    link = re.search(r"\[Open the report\]\((.*?)\)", artifacts["orders-findings"])[1]
    assert "/v2/" in link and page.request.get(link).ok


def test_the_form_starts_with_the_usual_settings(watched, ui, page):
    deployment = ui.api("deployments/name/survey/orders")
    page.goto(f"/deployments/deployment/{deployment['id']}/run")
    labels = page.get_by_role("tabpanel", name="Form").locator("label:visible")
    expect(labels.first).to_have_text("Source")
    titles = [title.removesuffix(" (Optional)") for title in labels.all_inner_texts()]
    usual = ["Source", "Target", "Variants", "Ignore", "Where", "Baseline"]
    assert titles[:8] == [*usual, "Workspace", "More settings"]
    subjects = [subject for subject, _ in groupby(t.partition(":")[0] for t in titles[8:])]
    assert subjects == ["Survey", "Reading", "Concepts", "Running"]
    assert deployment["parameters"]["variants"] == ["auto", "rank"]
    assert deployment["schedules"][0]["schedule"]["timezone"] == "Europe/Lisbon"


@pytest.mark.parametrize(
    ("kind", "state", "check"),
    [
        ("healthy", "Healthy", "a new version, v1"),
        ("broken", "Alarm", "a new version, v2"),
        ("unchanged", "Alarm", "unchanged: still v2"),
        ("repaired", "Healthy", "a new version, v3"),
        ("failed", "Failing", "failed: Unknown column 'dept'"),
    ],
)
def test_both_index_pages_follow_the_runs(watched, kind, state, check):
    assert len(watched.indexes[kind]) == 2
    for shown, text in watched.indexes[kind]:
        assert shown.split() == [state] and "Last checked" in text and check in text


def test_schedule_prints_a_line_for_each_run(watched):
    assert [" ".join(line.split()[2:]) for line in watched.printed] == [
        "Completed orders v1",
        "Alarm orders v2: 2 alarms",
        "Alarm orders v2: unchanged, 2 alarms",
        "Completed orders v3: repaired",
        f"Failed {TYPED_NAME}: Unknown column 'dept'. Did you mean 'depot'?",
    ]
    assert watched.errors.split() in ([], ["Interrupted."])


def test_the_documented_automation_notifies_of_an_alarm_once(watched, inbox, eventually):
    (message,) = eventually(lambda: inbox[1])
    assert message["subject"] == "orders v2 looks broken" and "mass" in message["body"]


def test_an_empty_workspace_says_what_to_do(ui):
    assert "tablesurvey run FILE" in ui.index_when_empty


def test_every_name_that_prefect_makes_up_is_known_for_one():
    from prefect.utilities.names import generate_slug

    from tablesurvey.flows.run_status import _is_random

    assert all(_is_random(generate_slug(2)) for _ in range(5000))
    assert not any(map(_is_random, ["second-look", "orders", "after the fix"]))

"""The worker process. Polars has started its threads in this one, so each test runs a script."""

import json
import os
import subprocess
import sys
import threading
import time

import polars as pl
import psutil
import pytest

import tablesurvey
from tablesurvey.flows.executor import Progress, Step
from tablesurvey.flows.pool import step_pool
from tablesurvey.flows.worker import can_fork

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)

START = """
import json, os, signal, sys, time
import psutil, tablesurvey
from tablesurvey.flows import worker as module
"""
# Surveys argv[1], and kills the worker before the step that argv[2] numbers.
SURVEY = f"""{START}
call, processes = module.Worker.call, []

def watched(worker, *arguments, **keywords):
    processes.append(worker.process)
    if len(processes) == int(sys.argv[2]):
        os.kill(worker.process, signal.SIGKILL)
    return call(worker, *arguments, **keywords)

module.Worker.call = watched
found = tablesurvey.survey(sys.argv[1], target="island")
print(json.dumps([len(processes), psutil.pid_exists(processes[0]), found.to_dict()]))
"""


def run(script, *arguments):
    command = [sys.executable, "-W", "error", "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.mark.parametrize("killed_at", [0, 3])
def test_a_survey_is_the_same_with_a_worker_without_one_and_if_it_dies(penguins_csv, killed_at):
    n_steps, is_left, document = run(SURVEY, penguins_csv, killed_at)
    assert n_steps > killed_at
    assert not is_left
    assert document == tablesurvey.survey(penguins_csv, target="island").to_dict()


def test_there_is_no_fork_beside_a_thread_or_once_polars_has_run_a_query():
    script = f"""{START}
import threading, polars as pl
seen = [module.can_fork()]
(thread := threading.Thread(target=lambda: seen.append(module.can_fork()))).start()
thread.join()
pl.LazyFrame({{"a": [2, 1]}}).sort("a").collect()
print(json.dumps([*seen, module.can_fork()]))
"""
    assert run(script) == [True, False, False]
    pl.LazyFrame({"a": [2, 1]}).sort("a").collect()
    assert not can_fork()


def test_values_travel_once_and_errors_come_back_even_if_they_cannot_be_pickled():
    script = f"""{START}
class Awkward(Exception):
    def __init__(self, first, second):
        super().__init__(first)

def place(value):
    return os.getpid(), id(value)

def fail(kind, *arguments):
    raise kind(*arguments)

def caught(*arguments):
    try:
        worker.call(fail, *arguments)
    except Exception as error:
        return f"{{type(error).__name__}}: {{error}}"

with module.forked_worker() as worker:
    made = worker.call(list, "abc")
    first, second = worker.call(place, made), worker.call(place, value=made)
    seen = [first == second, first[0] == worker.process, worker.call(max, made, ["a"]) is made]
    seen += [caught(tablesurvey.InputError, "Wrong."), caught(Awkward, "Odd.", 2)]
    print(json.dumps([*seen, worker.call(sorted, made, reverse=True)]))
"""
    assert run(script) == [True, True, True, "InputError: Wrong.", "Awkward: Odd.", list("cba")]


def test_a_worker_holds_none_of_its_parents_files_and_ends_when_that_is_killed(tmp_path):
    script = f"""{START}
with open(sys.argv[1], "w"), module.forked_worker() as worker:
    print(worker.call(os.getpid), flush=True)
    worker.call(time.sleep, 600)
"""
    command = [sys.executable, "-c", script, tmp_path / "lock"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        assert worker.ppid() == parent.pid
        assert str(tmp_path / "lock") not in [file.path for file in worker.open_files()]
        time.sleep(0.2)  # until the worker is in its long step
        parent.kill()
        parent.communicate(timeout=30)  # The output ends only when the worker has closed it too.


def test_portable_steps_go_to_the_worker_while_the_others_run_here():
    class Elsewhere:
        def call(self, function, *arguments):
            return "elsewhere", function(*arguments)

    def meet(*_):
        return both.wait(30) is not None

    both, began = threading.Barrier(2), threading.Event()
    with step_pool(Progress(), Elsewhere()) as submit:
        first = submit(Step("ingest", began.wait), 30)
        here = submit(Step("profile", meet), first)
        portable = submit(Step("cluster", meet, portable=True), first)
        began.set()
        assert here.result() is True
        assert portable.result() == ("elsewhere", True)

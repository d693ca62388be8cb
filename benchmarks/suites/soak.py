"""Ten minutes of mixed load, with models being activated, and then a count of what was kept."""

import itertools
import json
import random
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import httpx2
import numpy as np
import psutil

from benchmarks.batch_runs import sampled
from benchmarks.harness import ROOT, Bench, Figure
from benchmarks.load import whole_panel_request
from benchmarks.server import Server, running_server
from models_store.store import Store

SECONDS = 600
EXAMPLES = ROOT / "examples"


class Visitors:
    """Each method is one thing that a user does, and raises if the service fails."""

    def __init__(self, store: Store) -> None:
        self.request = whole_panel_request(store)
        self.acknowledged: list[str] = []
        self.versions = itertools.cycle((2, 1))

    def score(self, client: httpx2.Client) -> None:
        request = self.request | {"patient_id": self._patient()}
        self._keep(client.post("/v1/scores", json=request))

    def score_with_own_model(self, client: httpx2.Client) -> None:
        example = client.get("/v1/models/example-bioage").raise_for_status().json()["example"]
        self._keep(client.post("/v1/scores", json=example | {"models": ["example-bioage"]}))

    def read_history(self, client: httpx2.Client) -> None:
        client.get(f"/v1/patients/{self._patient()}/scores").raise_for_status()

    def send_bundle(self, client: httpx2.Client) -> None:
        bundle = json.loads((EXAMPLES / "fhir" / "bundle.json").read_text())
        client.post("/fhir/Patient/$score", json=bundle).raise_for_status()

    def activate(self, client: httpx2.Client) -> None:
        choice = {"version": next(self.versions)}
        client.post("/v1/models/example-bioage/activate", json=choice).raise_for_status()
        time.sleep(1)

    def run_batch(self, client: httpx2.Client) -> None:
        files = {"people": ("people.csv", (EXAMPLES / "bioage" / "people.csv").read_bytes())}
        sent = client.post("/v1/batches", files=files, data={"models": "example-bioage"})
        url = f"/v1/batches/{sent.raise_for_status().json()['id']}"
        while client.get(url).raise_for_status().json()["status"] in ("queued", "running"):
            time.sleep(1)
        client.get(f"{url}/results").raise_for_status()

    def _patient(self) -> str:
        """Patients come and go, or ever longer histories would need ever more memory to send."""
        return str(len(self.acknowledged) // 20 + random.randrange(200))

    def _keep(self, answer: httpx2.Response) -> None:
        self.acknowledged.append(answer.raise_for_status().json()["id"])


def run(bench: Bench) -> Iterator[Figure]:
    for _ in range(2):
        bench.geroscore("train", EXAMPLES / "bioage" / "recipe.toml")
    users, seconds = Visitors(Store(bench.home)), SECONDS * bench.scale
    habits = [users.score] * 4 + [users.score_with_own_model, users.read_history]
    habits += [users.send_bundle, users.activate, users.run_batch]
    with running_server(bench.home) as server, ThreadPoolExecutor(len(habits)) as pool:
        end = time.monotonic() + seconds
        visits = [pool.submit(_repeat, habit, server, end) for habit in habits]
        with sampled(partial(_own_megabytes, server), 1) as megabytes:
            counts: Counter[str] = sum((visit.result() for visit in visits), Counter())
    with closing(sqlite3.connect(bench.home / "geroscore.db")) as database:
        lost = set(users.acknowledged) - {
            row[0] for row in database.execute("SELECT id FROM scores")
        }

    failures = counts.pop("failures", 0)
    done = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    what = f"{seconds / 60:g} minutes of mixed load ({done})"
    kept = f"{failures} failures, {len(lost)} acknowledged scores lost"
    yield Figure(what, kept, "", "none", not failures and not lost)
    tenths = [np.median(tenth) for tenth in np.array_split(megabytes, 10)]
    course = f"{', '.join(f'{value:.0f}' for value in tenths)} MB"
    is_flat = bool(max(tenths[5:]) <= max(tenths[:5]) * 1.02)
    yield Figure("Its own memory, in each tenth", course, "", "second half within 2%", is_flat)


def _own_megabytes(server: Server) -> float:
    """Without mapped files, whose pages the system may drop and so hide a growth."""
    memory = psutil.Process(server.process.pid).memory_info()
    return float(memory.rss - memory.shared) / 2**20


def _repeat(habit: Callable[[httpx2.Client], None], server: Server, end: float) -> Counter[str]:
    counts: Counter[str] = Counter()
    with server.client() as client:
        while time.monotonic() < end:
            try:
                habit(client)
                counts[habit.__name__.replace("_", " ")] += 1
            except httpx2.HTTPError:
                counts["failures"] += 1
    return counts

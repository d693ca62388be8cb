"""Start-up and single requests, beside a plain route that commits once for each request."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import median
from typing import Any

import httpx2

from benchmarks.harness import ROOT, Bench, Figure, at_most
from benchmarks.load import Load, post_scores, whole_panel_request
from benchmarks.server import Server, running_server
from models_store.store import Store

_ROUNDS, _SECONDS_EACH = 7, 1
_OTHER_FAMILIES = ("mfi-nhanes", "health-irt", "health-determinants", "gom-whs-high", "lca-cardiac")


def run(bench: Bench) -> Iterator[Figure]:
    helps = [bench.geroscore("--help").seconds for _ in range(5)]
    yield at_most("`geroscore --help`", median(helps), 0.3, "s")
    store = Store(bench.home)
    with running_server(bench.home) as server, _plain_route(bench) as plain_url:
        yield at_most("Ready, first start", server.seconds_to_ready, 2, "s")
        one = {"patient_id": "PATIENT", "models": ["phenoage"]}
        yield from _compare(
            bench, "`phenoage`", server, plain_url, one | store.open("phenoage").manifest.example
        )
        yield from _compare(bench, "seven models", server, plain_url, whole_panel_request(store))
        calls = [
            (server.url, one | {"models": [name]} | store.open(name).manifest.example)
            for name in _OTHER_FAMILIES
        ]
        for name, alone in zip(_OTHER_FAMILIES, _in_turns(bench, server, calls, 1), strict=True):
            if alone.errors:
                raise RuntimeError(f"Requests for {name} failed.")
            yield at_most(f"Median request, `{name}`", alone.median_ms, 3, "ms")
    with running_server(bench.home) as server:
        yield at_most("Ready, later start", server.seconds_to_ready, 2, "s")


def _compare(
    bench: Bench, what: str, server: Server, plain_url: str, request: dict[str, Any]
) -> Iterator[Figure]:
    calls = [(server.url, request), (plain_url, request)]
    alone, plain_alone = _in_turns(bench, server, calls, 1)
    busy, plain_busy = _in_turns(bench, server, calls, 32)
    if plain_busy.errors:
        raise RuntimeError("The plain route failed, so it is no floor.")
    yield Figure(
        f"Median request, {what}",
        f"{alone.median_ms:.2f} ms",
        f"plain route: {plain_alone.median_ms:.2f} ms",
        "at most 3 ms",
        alone.median_ms <= 3 and not alone.errors,
    )
    ratio = busy.per_second / plain_busy.per_second
    yield Figure(
        f"32 connections, {what}",
        f"{busy.per_second:,.0f}/s, p99 {busy.p99_ms:.0f} ms, {busy.errors} errors",
        f"plain route: {plain_busy.per_second:,.0f}/s ({ratio:.1f}x)",
        "2x, p99 at most 100 ms",
        ratio >= 2 and busy.p99_ms <= 100 and not busy.errors,
    )


def _in_turns(
    bench: Bench, server: Server, calls: Sequence[tuple[str, dict[str, Any]]], connections: int
) -> list[Load]:
    """In rounds, so that a change in the machine's speed falls on every URL and request alike."""
    key = server.admin_key or ""
    rounds = [
        [
            post_scores(bench.folder, url, key, body, connections, _SECONDS_EACH)
            for url, body in calls
        ]
        for _ in range(_ROUNDS)
    ]
    return [
        Load(
            per_second=median(load.per_second for load in loads),
            median_ms=median(load.median_ms for load in loads),
            p99_ms=max(load.p99_ms for load in loads),
            errors=sum(load.errors for load in loads),
        )
        for loads in zip(*rounds, strict=True)
    ]


@contextmanager
def _plain_route(bench: Bench) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Accepted connections inherit this, which uvicorn sets only on sockets that it opens.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        options = "--fd", str(listener.fileno()), "--log-level", "warning"
        command = [sys.executable, "-m", "uvicorn", "benchmarks.peers.plain_route:app", *options]
        variables = os.environ | {"GEROSCORE_HOME": str(bench.home)}
        with subprocess.Popen(
            command, cwd=ROOT, env=variables, pass_fds=[listener.fileno()]
        ) as process:
            try:
                url = f"http://127.0.0.1:{listener.getsockname()[1]}"
                httpx2.get(url, timeout=60, trust_env=False)
                yield url
            finally:
                process.terminate()

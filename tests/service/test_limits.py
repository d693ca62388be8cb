"""Each stated limit, against one real service that has less memory than the inputs would take."""

import gzip
import http.client
import io
import json
import resource
import time
from contextlib import closing
from urllib.parse import urlsplit

import polars as pl
import xlsxwriter

from benchmarks.server import running_server
from scoring.tables.limits import MAX_COLUMNS, MAX_LINE_BYTES, MAX_ROWS
from service.batches.receiving import MAX_UPLOAD_BYTES
from service.http.bodies import MAX_BODY_BYTES
from service.scores.schemas import MAX_DIAGNOSES, MAX_INPUTS, MAX_MODELS
from tests.service.batches.support import table
from tests.service.site import score_request
from tests.support import unavailable

MEMORY_CAP = 2**30
PER_SECOND = 10
# Thread stacks count against the cap, so their number must not follow the machine's cores.
FEW_THREADS = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "2")
SCORES, FHIR, HOOK = "/v1/scores", "/fhir/Patient/$score", "/cds-services/frailty"
BATCHES = "/v1/batches?models=phenoage"
JSON = {"Content-Type": "application/json"}


def gzipped_past_the_cap():
    block = gzip.compress(b"1,91\n" * 2**22)
    return gzip.compress(b"id,mcv\n") + block * 64


def parquet_with_too_many_rows():
    block = pl.select(id=pl.repeat(None, 10_000_000, dtype=pl.Boolean))
    rows = pl.concat([block] * (MAX_ROWS // len(block) + 1), rechunk=False)
    rows.write_parquet(file := io.BytesIO(), row_group_size=len(block), statistics=False)
    return file.getvalue()


def workbook_with_a_far_cell():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "mcv"])
        sheet.write("XFD100000", 1)
    return file.getvalue()


def bodies():
    """A route, the JSON sent to it, and the refusal's status and words."""
    deep = b"[" * 1_000_000 + b"]" * 1_000_000
    for route in (SCORES, FHIR, HOOK):
        # In blocks, so that no Content-Length gives its size away.
        yield route, iter([b" " * MAX_BODY_BYTES, b"{}"]), 413, "at most 8 MiB"
        yield route, deep, 400, "depth"
    yield BATCHES, deep, 422, "nested too deeply"
    too_many = {
        "inputs": dict.fromkeys(map(str, range(MAX_INPUTS + 1)), 1),
        "diagnoses": [{"code": "I50.9"}] * (MAX_DIAGNOSES + 1),
        "models": ["phenoage"] * (MAX_MODELS + 1),
    }
    for name, entries in too_many.items():
        body = json.dumps(score_request(**{name: entries}))
        yield SCORES, body, 422, f"at most {len(entries) - 1} items"


def files():
    """A file's name and content, and its refusal's words."""
    header = ",".join(["id", *map(str, range(MAX_COLUMNS))])
    yield "wide.csv", f"{header}\n{header}\n", f"more than {MAX_COLUMNS:,} columns"
    yield "line.csv", "id,mcv\n1," + "9" * MAX_LINE_BYTES, f"longer than {MAX_LINE_BYTES:,} bytes"
    yield "long.parquet", parquet_with_too_many_rows(), f"more than {MAX_ROWS:,} rows"
    yield "packed.csv.gz", gzipped_past_the_cap(), "bytes when decompressed"
    yield "sparse.xlsx", workbook_with_a_far_cell(), "cells in a sheet"


def paced(send, *arguments, **options):
    time.sleep(1.5 / PER_SECOND)
    return send(*arguments, **options)


def announce_upload(server, size):
    """Only the headers are sent, so an answer shows that the body was not waited for."""
    headers = JSON | {"Authorization": f"Bearer {server.admin_key}", "Content-Length": str(size)}
    with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)) as connection:
        connection.request("POST", BATCHES, headers=headers)
        answer = connection.getresponse()
        return answer.status, json.load(answer)["detail"]


def assert_still_scores(client):
    score = paced(client.post, SCORES, json=score_request())
    assert score.json()["results"][0]["status"] == "scored"
    batch = paced(client.post, BATCHES, files={"people": ("people.csv", table().write_csv())})
    url = f"{batch.headers['location']}/results"
    while (results := paced(client.get, url)).headers.get("retry-after"):
        pass
    assert results.text.count(",scored,") == len(table())


def test_input_past_each_limit_is_refused_under_a_memory_cap(home):
    if not hasattr(resource, "prlimit"):
        unavailable("needs Linux, to cap another process's memory")
    settings = FEW_THREADS | {"GEROSCORE_REQUESTS_PER_SECOND": str(PER_SECOND)}
    with running_server(home, settings) as server, server.client() as client:
        # Workers start later, and inherit it.
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

        refusal = announce_upload(server, MAX_UPLOAD_BYTES + 1)
        assert refusal == (413, "The body may have at most 16,384 MiB.")
        for route, body, status, words in bodies():
            answer = paced(client.post, route, content=body, headers=JSON)
            assert (answer.status_code, words in answer.text) == (status, True), answer.text
        for name, content, words in files():
            answer = paced(client.post, BATCHES, files={"people": (name, content)})
            assert (answer.status_code, words in answer.text) == (422, True), answer.text

        flood = (client.get("/fhir/metadata") for _ in range(100 * PER_SECOND))
        refused = next(answer for answer in flood if answer.status_code == 429)
        assert f"{PER_SECOND} requests a second" in refused.text
        time.sleep(int(refused.headers["retry-after"]))

        assert_still_scores(client)
    assert '"level":"error"' not in server.log.read_text()

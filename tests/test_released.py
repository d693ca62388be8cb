"""A home of each released format opens in this release, and gives the answers that it gave then."""

import json
import shutil
from contextlib import closing

import pytest

from models_store.manifest import FORMAT_VERSION
from service.database.migrate import MIGRATIONS
from tests.released.make import KEY, SETTINGS
from tests.service.site import Keyed, Site
from tests.support import ROOT

RELEASED = ROOT / "tests/released"
FIGURES = ("model", "version", "checksum", "status", "value", "class", "memberships")


@pytest.fixture(params=sorted(RELEASED.glob("format-*")), ids=lambda path: path.name)
def folder(request):
    return request.param


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture
def admin(folder, home):
    shutil.copytree(folder / "home", home)
    with closing(Site(**SETTINGS)) as site:
        yield Keyed(site.client, "admin", KEY)


def assert_holds(found, expected):
    """A later release may add fields, but may not drop or change one."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-9)


def test_the_current_format_and_revision_have_a_home():
    revision = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))

    assert (RELEASED / f"format-{FORMAT_VERSION}-revision-{revision}").is_dir()


def test_all_that_was_stored_reads_back(admin, expected):
    oldest = admin.get("/v1/audit?limit=500").json()["items"][-len(expected["audit"]) :]
    assert_holds(oldest, expected["audit"])
    for url, answer in expected["read"].items():
        assert_holds(admin.get(url).json(), answer)
    for url, rows in expected["downloaded"].items():
        assert_holds(list(map(json.loads, admin.get(url).text.splitlines())), rows)


def test_an_idempotency_key_still_gives_its_first_answer(admin, expected):
    for posted in expected["posted"]:
        answer = admin.post("/v1/scores", json=posted["request"], headers=posted["headers"])
        assert_holds(answer.json(), posted["answer"])


def test_the_artefacts_score_as_they_did(admin, expected):
    for posted in expected["posted"]:
        then, now = posted["answer"], admin.post("/v1/scores", json=posted["request"]).json()

        assert now["id"] != then["id"]
        assert [result["status"] for result in now["results"]] == ["scored", "scored"]
        assert_holds(now["results"], [{k: r[k] for k in FIGURES} for r in then["results"]])


def test_a_patient_can_still_be_erased(admin):
    erased = admin.delete("/v1/patients/001").json()

    assert (erased["scores"], erased["batch_results"]) == (2, 1)
    assert admin.get("/v1/patients/001/scores").json()["items"] == []

from tests.service.site import Keyed, Site


def test_a_key_made_before_the_first_start_works_until_revoked(geroscore):
    printed = geroscore("keys", "create", "ward 5", "--role", "clinician").stdout
    site = Site()
    ward = Keyed(site.client, "ward 5", printed.removesuffix("\n"))

    before = ward.score().status_code
    geroscore("keys", "revoke", "ward 5")
    after = ward.score().status_code
    site.close()

    assert (before, after) == (201, 401)
    listed = geroscore("keys", "list").stdout
    assert "revoked" in listed
    assert ward.key not in listed


def test_only_a_key_that_runs_batches_may_record_them(geroscore):
    refused = geroscore("keys", "create", "ward", "--role", "clinician", "--may-record")
    geroscore("keys", "create", "lab", "--role", "analyst", "--may-record")

    assert "needs --role analyst" in refused.stderr
    (listed,) = geroscore("keys", "list").stdout.splitlines()[1:]
    assert "analyst, may record" in listed

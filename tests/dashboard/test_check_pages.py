"""Exact checks are counted on their job's page, and are nowhere taken for speeds."""

from playwright.sync_api import expect
from sqlmodel import Session, select

from flopfleet_api.store.tables import LatestRow
from tests.support.fixtures import card

SXM = card("sxm")
SMALL = {"size": [1, 2], "dtype": "bf16", "layout": "nt"}


def test_a_job_shows_counts_and_failures_in_place_of_its_rows(signed_in, sqlite_service):
    sqlite_service.enrol(SXM)
    job = sqlite_service.verify(SXM, wrong=["check-wgmma fp8 480x280x223 tn"])
    signed_in.goto(f"{sqlite_service.url}/jobs/{job}")
    expect(signed_in.locator("#verdict")).to_contain_text("failed 1 wrong")
    expect(signed_in.locator("#job-checks tbody tr")).to_have_count(5)
    expect(signed_in.locator("#results")).to_contain_text("<b>tile</b>: 3 stray writes")
    signed_in.get_by_role("link", name="check-wgmma fp8 480x280x223 tn").click()
    expect(signed_in.get_by_role("heading", name="Why it is wrong")).to_be_visible()


def test_checks_enter_no_comparison(service):
    service.enrol(SXM)
    job = service.verify(SXM, SMALL)
    assert "All 8 supported cases of 10 are exact" in service.http.get(f"/jobs/{job}").text
    with Session(service.server.engine) as session:
        assert not session.exec(select(LatestRow)).all()
    for path in ("/", "/compare/cases", "/fleet"):
        page = service.http.get(path).text
        assert "check-tuned" not in page, path
        assert "gemm-verify" not in page, path
    assert "data-chart" not in service.http.get(f"/fleet/{SXM.uuid}").text
    assert "Throughput" not in service.http.get("/results/1").text
    assert "no speed" in service.http.get("/results/side-by-side?result=1&result=2").text
    refused = service.http.get("/api/v1/comparisons?kernel=check-tuned")
    assert (refused.status_code, "no speed to compare" in refused.text) == (422, True)

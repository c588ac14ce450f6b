"""The ladder, at a size for which no figure is shipped."""

import pytest
from playwright.sync_api import expect

from flopfleet import comparison
from flopfleet.pools import pool_results
from flopfleet.results import Trial
from tests.support.browsing import downloaded, drawn
from tests.support.fixtures import card, result
from tests.support.service import LADDER

CASE = {"size": 3072}
*STEPS, _, _ = LADDER


@pytest.fixture
def show(signed_in, sqlite_service):
    def open_ladder(more=""):
        signed_in.goto(f"{sqlite_service.url}/compare/ladder?size=3072{more}")
        return signed_in

    sqlite_service.enrol(card("sxm"), card("pcie"))
    return open_ladder


def row_of(page, kernel):
    return page.locator("#steps tr", has=page.get_by_role("link", name=kernel, exact=True))


def test_each_step_has_its_idea_its_gain_and_its_share(show, sqlite_service):
    sqlite_service.climb(card("sxm"), CASE)
    page = show()
    expect(page.locator("#ladder-1 .ytick")).to_have_text(LADDER)
    assert drawn(page, "ladder-1", "x")[0] == [pytest.approx(132 * 1790 * 4096 * 0.06 / 1e6)]
    second = row_of(page, "shared-tiles")
    expect(second).to_contain_text("into shared memory")
    expect(second).to_contain_text("+98.9% over naive: clock -0.6%, efficiency +100.0%")
    best = len(LADDER) * (1800 - 10 * len(LADDER))
    expect(second).to_contain_text(f"{2 * 1780 / best:.1%} of cublaslt-best")
    expect(page.locator("#steps .provenance")).to_have_text("measured")
    expect(page.locator("#without")).to_contain_text("H100 PCIe, H100 NVL")
    rows = downloaded(page, "Steps")
    assert [row["step_before"] for row in rows] == ["", *STEPS[:-1], "", ""]
    assert [row["kernel"] for row in rows if row["role"] == "step"][-1] == "tuned"
    assert float(rows[1]["gain_from_efficiency"]) == pytest.approx(2)


def test_a_gain_reaches_over_unsupported_steps(show, sqlite_service):
    sqlite_service.climb(card("pcie"), CASE, unsupported=[*STEPS[3:-1], "cublaslt-best"])
    page = show()
    expect(row_of(page, "wgmma-tma")).to_contain_text("unsupported")
    expect(row_of(page, "tuned")).to_contain_text("over mma-sync")
    expect(row_of(page, "tuned")).not_to_contain_text("of cublaslt-best")


def test_another_set_makes_no_ladder_and_is_not_mixed_into_a_recorded_one(
    show, sqlite_service, monkeypatch
):
    sqlite_service.measure(card("sxm"), CASE | {"kernel": []}, clock_mhz=800)
    expect(show().locator(".empty")).to_contain_text("No ladder")
    trials = (
        Trial(kernel_set="gemm-ladder", kernel=kernel, dtype="bf16", m=3072, n=3072, k=3072)
        for kernel in LADDER
    )
    shipped = pool_results(result(card("sxm"), trial=t, provenance="recorded") for t in trials)
    monkeypatch.setattr(comparison, "_recorded", lambda: comparison._by_case(shipped))
    assert {row["provenance"] for row in downloaded(show(), "Steps")} == {"recorded"}
    sqlite_service.climb(card("sxm"), CASE)
    assert {row["provenance"] for row in downloaded(show(), "Steps")} == {"measured"}


def test_a_gain_between_different_gpus_says_so_and_groups_stay_apart(show, sqlite_service):
    other = card("sxm", 1, driver="570")
    sqlite_service.enrol(other)
    sqlite_service.climb(card("sxm", driver="580"), CASE)
    sqlite_service.climb(other, CASE | {"kernel": ["naive"]})
    expect(row_of(show(), "shared-tiles")).to_contain_text("over naive on other GPUs")
    page = show("&group_by=driver")
    expect(page.locator("#steps thead th")).to_have_count(3)
    expect(page.locator("#steps")).not_to_contain_text("other GPUs")


def test_it_opens_at_its_own_size_with_the_choices_that_were_made(signed_in):
    signed_in.get_by_label("Type").select_option("fp16")
    signed_in.get_by_role("link", name="The ladder").click()
    expect(signed_in.get_by_label("Size")).to_have_value("4096")
    expect(signed_in.get_by_label("Type")).to_have_value("fp16")
    signed_in.get_by_role("link", name="Measure it on your fleet").click()
    expect(signed_in.locator("#preview")).to_contain_text(f"{len(LADDER)} results")

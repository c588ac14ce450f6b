import json

import pytest

from tests.support.fixtures import card, result
from tests.support.processes import FLOPFLEET, Process, environment, flopfleet
from tests.support.service import running_service

SMALL = ("--dtype", "float32", "--size", "96", "--mode", "burst")


def printed(outcome):
    assert outcome.returncode == 0, outcome.stderr
    return json.loads(outcome.stdout)


def test_run_prints_one_json_document():
    outcome = flopfleet("run", *SMALL, "--size", "1000000", "--device", "cpu", "--json")
    measured, too_big = printed(outcome)["results"]
    assert (measured["status"], measured["m"], measured["unit"]) == ("ok", 96, "TFLOPS")
    assert {"bound", "clock_mhz", "efficiency", "mode", "data", "cache"} <= set(measured)
    assert (measured["fingerprint"]["kind"], too_big["status"]) == ("cpu", "unsupported")


def test_run_that_measures_nothing_is_no_success():
    outcome = flopfleet("run", "--dtype", "bf16", "--device", "cpu")
    assert (outcome.returncode, "NumPy has no bf16" in outcome.stdout) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["run", "--dtype", "fp7"], {}, "dtype: 'fp7' is not known; use 'fp64'"),
        (["run", "--set", "[red]"], {}, "kernel_set: '[red]' is not known"),
        (["jobs"], {}, "Start the service with `flopfleet up`"),
        (["jobs"], {"url": "127.0.0.1:1"}, "must begin with http://"),
        (["jobs"], {"lease_s": "soon"}, "FLOPFLEET_LEASE_S: "),
        (["results", "--csv", "--json"], {}, "one of --csv and --json"),
        (["submit", "--target", "h100-sxm", "--target", "cpu"], {}, "target: give it once"),
        (["serve"], {}, "Set FLOPFLEET_BROKER_URL"),
        (["compare", "H100", "H200"], {}, "is a family"),
        (["compare", "a.json", "b.json"], {}, "a.json"),
    ],
    ids=str,
)
def test_mistakes_get_one_clear_message(arguments, settings, message):
    outcome = flopfleet(*arguments, **settings)
    assert (outcome.returncode, outcome.stdout) == (2, "")
    assert message in outcome.stderr
    assert "Traceback" not in outcome.stderr


def test_the_local_token_is_not_offered_to_another_host(tmp_path):
    (tmp_path / "token").write_text("ff_local\n")
    assert flopfleet("token", data_dir=tmp_path).stdout == "ff_local\n"
    elsewhere = flopfleet(
        "token", data_dir=tmp_path, url="https://fleet.example", admin_token="a" * 32
    )
    assert (elsewhere.stdout, "Set FLOPFLEET_TOKEN" in elsewhere.stderr) == ("", True)


def test_sets_need_no_service():
    names = {one["name"] for one in printed(flopfleet("sets", "--json"))["items"]}
    assert names >= {"gemm", "gemm-ladder", "gemm-tiles", "gemm-verify", "quick"}


def test_skus_compare_with_no_service():
    text = flopfleet("compare", "h100-sxm", "h100-pcie", "--size", "4096").stdout
    assert all(words in text for words in ("495.9", "published", "SMs -13.6%, unsplit", "https://"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_compare_with_their_differences(tmp_path, encoding):
    files = {"a": result(card("sxm")), "b": result(card("sxm", driver="590"), 1760, data="zeros")}
    for name, one in files.items():
        (tmp_path / name).write_text(f'{{"results": [{one.model_dump_json()}]}}', encoding)
    (pair,) = printed(flopfleet("compare", tmp_path / "a", tmp_path / "b", "--json"))["pairs"]
    assert pair["gap"]["parts"]["clock"] == pytest.approx(1.1)
    assert pair["differences"] == {"data": ["normal", "zeros"], "driver": [None, "590"]}
    (pair,) = printed(flopfleet("compare", "H100 NVL", tmp_path / "a", "--json"))["pairs"]
    assert pair["gap"]["ratio"] == pytest.approx(files["a"].value / 526)


def test_a_day_with_the_service(tmp_path, redis):
    def command(*arguments):
        return flopfleet(*arguments, data_dir=tmp_path)

    start_worker = [*FLOPFLEET, "worker", "--device", "cpu", "--label", "rack=[bold]a1"]
    with (
        running_service(tmp_path, broker_url=redis.url),
        Process(start_worker, env=environment(data_dir=tmp_path, broker_url=redis.url)),
    ):
        narrowed = ("--target", "cpu", "--label", "rack=[bold]a1")
        first = printed(command("submit", *SMALL, *narrowed, "--wait", "--json"))
        assert (first["state"], first["results"][0]["status"]) == ("done", "ok")
        assert "numpy" in command("submit", *SMALL, "--wait").stdout
        assert "rack=[bold]a1" in command("devices").stdout

        waiting = command("submit", "--sku", "h100-nvl").stdout
        assert "No GPU with SKU H100 NVL is registered" in waiting
        assert "cancelled" in command("cancel", waiting.split(":")[0]).stdout
        jobs = printed(command("jobs", "--json"))["items"]
        assert [job["state"] for job in jobs] == ["cancelled", "done", "done"]

        newest, oldest = printed(command("results", "--json"))["results"]
        assert len(command("results", "--csv", "--job", first["id"]).stdout.splitlines()) == 2
        (pair,) = printed(command("compare", first["id"], newest["id"], "--json"))["pairs"]
        assert pair["gap"]["parts"] == {"unsplit": pytest.approx(newest["value"] / oldest["value"])}

        viewer = printed(command("tokens", "create", "wall", "--role", "viewer", "--json"))
        assert "role" in flopfleet("submit", data_dir=tmp_path, token=viewer["secret"]).stderr
        assert command("tokens", "revoke", viewer["id"]).returncode == 0
        assert printed(command("tokens", "list", "--json"))["items"][-1]["revoked_at"]

import pytest

from flopfleet.conformance import Progress, judge
from flopfleet.vocabulary import Status


def device(planned, **cases):
    return Progress({Status(word): count for word, count in cases.items()}, planned)


@pytest.mark.parametrize(
    ("devices", "word"),
    [
        ([device(3, ok=1, unsupported=2)], "passed"),
        ([device(3, ok=2, wrong=1)], "failed"),
        ([device(3, error=1)], "failed"),
        ([device(3, ok=2)], "incomplete"),
        ([device(3, ok=3), device(None)], "incomplete"),
        ([device(3, unsupported=3)], "not verified"),
        ([device(3, ok=3), device(3, unsupported=3)], "not verified"),
    ],
)
def test_only_a_whole_run_with_no_failure_passes(devices, word):
    assert judge(devices).word == word

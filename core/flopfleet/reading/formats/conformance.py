"""What `gemm-verify` prints. Its sizes and counts must not be taken for a benchmark's."""

from flopfleet.reading.facts import Facts
from flopfleet.reading.paste import Lines

_SIGN = r"^kernel +cases passed +checks passed|\"operation\": ?\"check\""
_SUMMARY = (
    r"^kernel +cases passed|^check-[\w-]+ +\d|^(?:passed|failed|incomplete|not verified)\. "
    r"|^(?:wrong|error): check-"
)
_JSON = r"^(?:\"[^\n]*|[\[\]{}, ]+)$"


def read(lines: Lines, facts: Facts) -> None:
    for line, _ in lines.take(_SIGN):
        facts.note(line, times_nothing=True)
    if facts.times_nothing:
        lines.skip(f"{_SUMMARY}|{_JSON}")

"""From the ranked causes to the remainder, the verdict and the reply."""

from flopfleet.explaining.contracts import Cause, Confidence, Explanation, Verdict
from flopfleet.explaining.reply import write_reply
from flopfleet.gaps import SAME_SPEED
from flopfleet.spans import Span


def _count(ratio: float, causes: list[Cause]) -> Span:
    """Takes the causes off the gap, best first, for as long as each brings it nearer to none."""
    left = Span.around(ratio)
    for cause in causes:
        cause.counted = False
        if cause.size and cause.confidence is not Confidence.LOW and left.distance(1) > SAME_SPEED:
            narrower = left / cause.size
            if narrower.distance(1) < left.distance(1):
                left, cause.counted = narrower, True
    return left


def conclude(explanation: Explanation) -> Explanation:
    """Called again whenever an experiment has changed a cause."""
    causes, ratio = explanation.causes, explanation.ratio
    if explanation.verdict not in (Verdict.REPRODUCED, Verdict.OUT_OF_SCOPE):
        left = explanation.unexplained = _count(ratio, causes) if ratio else None
        if not causes or causes[0].confidence is Confidence.LOW:
            explanation.verdict = Verdict.NEED_MORE
        elif left.distance(1) <= SAME_SPEED if left else causes[0].confidence is Confidence.HIGH:
            explanation.verdict = Verdict.EXPLAINED
        else:
            explanation.verdict = Verdict.PARTLY_EXPLAINED
        explanation.next_check = causes[0].check if causes and causes[0].evidence else None
    explanation.summary = _summarise(explanation)
    explanation.markdown = write_reply(explanation)
    return explanation


def _summarise(explanation: Explanation) -> str:
    if explanation.verdict is Verdict.OUT_OF_SCOPE:
        return explanation.summary
    if explanation.verdict is Verdict.REPRODUCED:
        return "This result is as it should be."
    if explanation.verdict is Verdict.NEED_MORE:
        return "The report has too little in it to be sure of the cause."
    first = explanation.causes[0]
    lead = "Cause" if first.confidence is Confidence.HIGH else "Likely cause"
    rest = " It may not be the whole gap." * (explanation.verdict is Verdict.PARTLY_EXPLAINED)
    return f"{lead}: {first.title[0].lower()}{first.title[1:]}.{rest}"

"""Technical terms, which are spelled out after their first use."""

import re
from collections.abc import Iterable, Mapping

from glandwise.plugin.analysis import Result

TERMS = {
    "AUC": "The AUC (area under the ROC curve) is 0.5 for guessing and 1 for a perfect test.",
    "C-index": "The C-index is the share of pairs of cases in which the one with the higher "
    "score had the event first: 0.5 is guessing.",
    "kappa": "Kappa is the agreement with the labels: 0 by chance, and 1 if it is complete.",
    "95% interval": "A 95% interval holds the values that the data leave plausible.",
    "hazard ratio": "A hazard ratio of 2 means twice the rate of events.",
    "sensitivity": "Sensitivity and specificity are the shares of positives and of negatives that "
    "are called rightly.",
    "Dice": "Dice is the overlap of two outlines, from 0 for none to 1.",
    "ICC": "The ICC (intraclass correlation) is 1 if two measurements always agree.",
    "adjusted p": "An adjusted p value allows for the number of comparisons that were made.",
}


def gather_terms(results: Iterable[Result]) -> dict[str, str]:
    return TERMS | {term: text for each in results for term, text in each.terms.items()}


class Glossary:
    """Remembers which terms a reader has met."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._unmet = dict(terms)

    def explain(self, text: str) -> str:
        """Sentences for the terms that `text` is the first to use."""
        met = [term for term in self._unmet if re.search(rf"\b{re.escape(term)}s?\b", text)]
        return " ".join(map(self._unmet.pop, met))

"""What the report opens with and the terminal prints: the answers, then what threatens them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from glandwise.cohort.cohort import Cohort
from glandwise.plugin.analysis import Analysis, Result
from glandwise.results.quality import difference_warnings, flag_warnings

Finished = Mapping[str, tuple[Analysis, Result]]
"""Analyses with their results, by their names in the spec."""


@dataclass(frozen=True)
class Statement:
    text: str
    section: str = ""
    """The part of the report that has the details."""
    is_main: bool = True


@dataclass(frozen=True)
class Opening:
    answers: list[Statement]
    threats: list[Statement]


def rank_analysis(analysis: Analysis, result: Result) -> int:
    """Those that sum up others come first, then models, then the rest."""
    return 0 if analysis.leads else 1 if result.validated else 2


def compose_opening(cohort: Cohort, finished: Finished, is_trial: bool) -> Opening:
    """`finished` is in the order of `rank_analysis`."""
    best = min((rank_analysis(*each) for each in finished.values()), default=0)
    answers, threats = [], []
    if is_trial:
        text = "This trial on a sample only shows that the spec runs: draw no conclusion from it."
        threats.append(Statement(text))
    for alias, (analysis, result) in finished.items():
        prefix = "" if alias == analysis.name else f"{alias}: "
        is_main = rank_analysis(analysis, result) == best
        texts = [result.answer] if result.answer else result.findings
        answers += [Statement(prefix + text, alias, is_main) for text in texts]
        threats += [Statement(prefix + text, alias) for text in result.warnings]
    if not answers:
        answers.append(Statement(_count_measurements(cohort)))
    fits_models = any(result.validated for _, result in finished.values())
    threats += map(Statement, _find_threats(cohort, fits_models))
    return Opening(answers, list({threat.text: threat for threat in threats}.values()))


def _count_measurements(cohort: Cohort) -> str:
    text = f"Regions measured: {len(cohort.rows):,}, with {len(cohort.features):,} features each."
    if empty := cohort.values[cohort.variants[0]][cohort.features.index].isna().all().sum():
        text += f" Features without a value in any region: {empty:,}."
    return text


def _find_threats(cohort: Cohort, fits_models: bool) -> Iterator[str]:
    if fits_models and not cohort.knows_patients:
        yield (
            "The patients are not known, so each image or row counts as a person. If one gave "
            "several, the results look better and more certain than they are."
        )
    for variant, values in cohort.values.items():
        if (empty := values["glands"] == 0).mean() > 0.5:
            yield (
                f"The segmenter {variant.segmenter} found no "
                f"{cohort.outlined.get(variant, 'glands')} in {empty.sum()} of {len(empty)} "
                "regions. See the pictures of the tissue."
            )
    if len(cohort.quality):
        yield from flag_warnings(cohort) + difference_warnings(cohort)

"""What an analysis must do."""

from glandwise.errors import InputError, blame
from glandwise.evaluation.study import result_of
from glandwise.plugin.analysis import Analysis, Result
from glandwise.results.report import exhibit_kind
from glandwise.testing.bench import Bench
from glandwise.testing.verdicts import Outputs, require, skip


def outputs(analysis: Analysis, bench: Bench) -> Outputs:
    """Timings differ from run to run, so columns of seconds are left out."""
    tables = _result(analysis, bench).tables
    return {name: t.drop(columns=t.filter(like="seconds").columns) for name, t in tables.items()}


def check_gives_a_result_that_the_report_can_show(analysis: Analysis, bench: Bench) -> None:
    result = _result(analysis, bench)
    require(result.tables or result.findings or result.exhibits, "Its result is empty.")
    for exhibit in result.exhibits:
        exhibit_kind(exhibit)


def _result(analysis: Analysis, bench: Bench) -> Result:
    if analysis.needs():
        skip("it needs other analyses")
    try:
        with blame(f"analysis '{analysis.name}'"):
            analysis.check(bench.cohort())
    except InputError as error:
        skip(f"it does not fit the simulated cohort: {error}")
    return result_of(bench.step(analysis), bench.study())

"""Check a spec and its cohort without computing anything."""

from glandwise.messages import listing
from glandwise.results.results import Results
from glandwise.results.tables import excluded_table
from glandwise.spec.loading import SpecSource
from glandwise.workflows.in_memory import frames_as_files
from glandwise.workflows.planning import plan_study


def validate(spec: SpecSource) -> Results:
    """Open every file's header and check all that can be checked. No pixel is read.

    Problems that would stop a run raise one `InputError`. Those that would cost only a slide are in
    the `failures` of the result, whose tables are `counts`, `annotation_classes`, `families`,
    `images` and `excluded`.

    Args:
        spec: The path of a YAML file, or the same keys as a dict.
    """
    with frames_as_files(spec) as source:
        plan = plan_study(source)
    cohort = plan.cohort
    names = cohort.features.reset_index(names="feature").groupby("family", sort=False)["feature"]
    families = names.agg(
        features="size", names=lambda each: listing(each, 3 if plan.recipe else 10_000)
    )
    tables = {
        "counts": cohort.counts(),
        "annotation_classes": cohort.annotation_classes,
        "families": families.reset_index(),
        "images": cohort.images,
        "excluded": excluded_table(cohort),
    }
    notes = list(cohort.notes)
    if plan.analyses and cohort.rows["site"].nunique() < 2:
        notes.append("The cohort has one site: sites cannot be compared or held out.")
    sizes = len(cohort.rows), len(cohort.features), len(plan.analyses)
    findings = ["Regions: {}. Features: {}. Analyses: {}.".format(*sizes)]
    return Results(tables, findings, notes, cohort.failures)

"""Who is who. A mistake here puts one person on both sides of a split."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from glandwise.cohort.suspects import may_name_patients, may_name_sites
from glandwise.cohort.table import Table
from glandwise.cohort.text import key, matches_pattern, one_spelling
from glandwise.errors import InputError
from glandwise.messages import Problems, listing
from glandwise.spec.model import ROLES, CohortSpec

MOST_SHARED = 0.25  # of a site's patients: few people are treated at two hospitals
SHORT_NUMBER = 1_000


def require_clear_identities(
    table: Table, spec: CohortSpec, with_role: Collection[str], seek_sites: bool
) -> None:
    """Raise where the table may mean something else by its patients or sites than is assumed."""
    problems = Problems()
    patients, sites = table.filled("patient"), table.filled("site")
    known = {*ROLES, "region", *map(key, with_role)}
    others = {name: cells for name, cells in table.columns.items() if key(name) not in known}
    if patients is None and spec.patient_ids != "none":
        for header, cells in others.items():
            with problems.gather():
                _refuse_possible_patients(table, header, cells)
    for header, cells in others.items() if sites is None and seek_sites else ():
        if may_name_sites(header, cells) and not any(
            matches_pattern(header, p) for p in spec.ignore
        ):
            problems.add(
                f"{table.name} has no `site` column, but '{header}' looks like one. Under "
                f"`cohort`, write `columns: {{site: {header}}}`, or else `ignore: [{header}]`."
            )
    if patients and sites and spec.patient_ids is None:
        with problems.gather():
            _refuse_shared_ids(table, patients, sites)
    problems.raise_any()


def named_by_site(table: Table) -> Table:
    """With each patient as `SITE/ID`."""
    patients, sites = table.filled("patient"), table.filled("site")
    if patients is None or sites is None:
        raise InputError(
            f"{table.name} needs the columns `patient` and `site`, as `patient_ids` is `per_site`"
        )
    names = [f"{site}/{id}" for site, id in zip(one_spelling(sites), patients, strict=True)]
    return replace(table, columns=table.columns | {"patient": names})


def _refuse_possible_patients(table: Table, header: str, cells: list[str]) -> None:
    try:
        numbers = table.numbers(header) if table.is_numeric(header) else None
    except InputError:
        numbers = None
    if may_name_patients(header, cells, numbers):
        raise InputError(
            f"{table.name} has no `patient` column, but '{header}' may name patients: it has "
            f"{len(set(cells))} values in {len(cells)} rows. Under `cohort`, write `columns: "
            f"{{patient: {header}}}`, or `patient_ids: none` if each row is a different patient."
        )


def _refuse_shared_ids(table: Table, patients: list[str], sites: list[str]) -> None:
    at_site, sites_of = defaultdict(set), defaultdict(set)
    for patient, site in zip(patients, map(key, sites), strict=True):
        at_site[site].add(patient)
        sites_of[patient].add(site)
    shared = {patient for patient, own in sites_of.items() if len(own) > 1}
    many = any(len(own & shared) > max(MOST_SHARED * len(own), 1) for own in at_site.values())
    if many or any(id.isdecimal() and int(id) < SHORT_NUMBER for id in shared):
        raise InputError(
            f"{table.name}: these patient ids stand at more than one site: "
            f"{listing(sorted(shared), 5)}. Under `cohort`, write `patient_ids: per_site` if each "
            "site numbers its own patients, or `patient_ids: global` if they are the same people."
        )

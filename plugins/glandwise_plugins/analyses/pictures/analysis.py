"""The pictures of Lee et al. 2014 and Leo et al. 2018, for a few regions of any study."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from glandwise import Analysis, InputError, OneOrMore, RegionError, Result
from glandwise.messages import Problems, listing, suggestion
from glandwise.plugin import Namer, RegionTask
from glandwise_plugins.analyses.pictures import regions as choice
from glandwise_plugins.analyses.pictures.views import GatherViews, GatherViewsOfParts, read_view
from glandwise_plugins.analyses.revisiting import eligible, require_images

if TYPE_CHECKING:
    from glandwise import Cohort, FeatureFamily, Study, Variant
    from glandwise_plugins.analyses.pictures.album import Album
    from glandwise_plugins.analyses.pictures.views import View

    Place = tuple[str, Variant]
    """A region in a variant."""

Kind = Literal[
    "slide",
    "outlines",
    "angles",
    "subgraphs",
    "cooccurrence",
    "voronoi",
    "delaunay",
    "spanning_tree",
    "removal",
]


class Pictures(Analysis):
    """Shows what the families measure, drawn on a few regions."""

    name = "pictures"
    regions: OneOrMore[str] = Field(
        [], description="The regions to draw, as features.csv names them. By default, a sample."
    )
    per_group: int = Field(
        1, ge=1, description="Random regions from each site, label and class of the `target`."
    )
    show: OneOrMore[Kind] = Field(
        ["angles", "subgraphs", "cooccurrence", "voronoi", "delaunay", "spanning_tree"],
        description="The pictures to draw. The others are `outlines`, `removal`, and `slide`, "
        "which shows all regions of the slide by their `target`.",
    )
    colour_by: OneOrMore[str] = Field(
        [],
        description="A further picture for each of these: a measure of each object such as "
        "`shape.smoothness`, of each sub-graph such as `cga.entropy`, or of each pixel such as "
        "`haralick.entropy`.",
    )
    removed_percent: float = Field(
        10, gt=0, le=100, description="The share of glands, in %, that `removal` takes away."
    )
    side: int = Field(1200, ge=400, le=8000, description="Pixels along a region's longer side.")

    def methods(self, named: Namer) -> str:
        which = "chosen" if self.regions else "random"
        return f"Pictures of what was measured were drawn on {which} regions."

    def check(self, cohort: Cohort) -> None:
        from glandwise.cohort import select_rows

        require_images(cohort, self)
        problems = Problems()
        with problems.gather():
            choice.check_names(cohort, self.regions, select_rows(cohort, self))
        with problems.gather():
            self._check_measures(cohort.features.index.tolist())
        if not (self.show or self.colour_by):
            problems.add("there is nothing to draw: give `show` or `colour_by`")
        problems.raise_any()

    def region_tasks(self, cohort: Cohort, seed: int) -> list[tuple[RegionTask, list[str]]]:
        from glandwise.cohort import select_rows

        if cohort.split:  # its regions are not known yet
            return []
        meeting = cohort.only(cohort.rows.index[select_rows(cohort, self)])
        return [(self._make_task(cohort), self._choose_regions(meeting, seed))]

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.pictures.album import Album
        from glandwise_plugins.analyses.pictures.report import publish_prints

        result = choice.explain_absence(study.cohort, self.regions)
        views = self._gather_views(study, result)
        self._explain_missing_colours(study, views, result)
        albums = list(self._compose_albums(study, views))
        printed = {}
        for place, prints in zip(
            views, study.workers.map(Album.print_all, albums, "Drawing"), strict=True
        ):
            if isinstance(prints, RegionError):
                result.failures.append(f"{place[0]}: {prints}")
            elif prints:
                printed[place] = prints
        publish_prints(study, printed, self._find_groups(study.cohort), result)
        return result

    def _check_measures(self, features: list[str]) -> None:
        """Only the features are known yet. Those of a measure start with its name."""
        stems = sorted({stem for name in features if (stem := name.rpartition("_")[0]).count(".")})
        for name in self.colour_by:
            if not any(feature.startswith(f"{name}_") for feature in features):
                raise InputError(
                    f"`colour_by`: no family in `features` has the measure '{name}'. "
                    + suggestion(name, stems)
                )

    def _find_groups(self, cohort: Cohort) -> list[str]:
        """The columns by which regions are sampled, sorted and titled."""
        return list(dict.fromkeys(["site", "label", cohort.column(self.target_columns[0])]))

    def _choose_regions(self, cohort: Cohort, seed: int) -> list[str]:
        if self.regions:
            return cohort.rows.index[cohort.matching("region", self.regions)].tolist()
        return choice.sample_regions(cohort, self._find_groups(cohort), self.per_group, seed)

    def _make_task(self, cohort: Cohort) -> GatherViews:
        return GatherViews(
            side=self.side,
            with_slide="slide" in self.show,
            measures=self.colour_by,
            aliases=list(dict.fromkeys(cohort.features["family"])),
        )

    def _gather_views(self, study: Study, result: Result) -> dict[Place, View]:
        cohort = study.cohort if self.regions else eligible(study, self)
        chosen = self._choose_regions(cohort, study.seed)
        task = self._make_task(study.cohort)
        if study.cohort.split and study.recipe:
            families = [step.reference for step in study.recipe.families]
            task = GatherViewsOfParts(**task.model_dump(), families=families)
        visits = study.outputs(task, chosen)
        result.failures += [f"{region}: {why}" for region, why in visits.failures.items()]
        groups = cohort.rows[self._find_groups(cohort)]
        return {
            (id, variant): read_view(visits.found[id], number, self.colour_by)
            for id in sorted(visits.found, key=lambda id: (*groups.loc[id], id))
            for number, variant in enumerate(study.variants)
        }

    def _explain_missing_colours(
        self, study: Study, views: dict[Place, View], result: Result
    ) -> None:
        from glandwise_plugins.analyses.pictures.colouring import list_measures

        known = list_measures(_name_families(study))
        for name in self.colour_by:
            lacking = [id for (id, _), view in views.items() if name not in view.colourings]
            if name not in known:
                result.failures.append(
                    f"`colour_by`: '{name}' has no value for each object, sub-graph or pixel. "
                    + suggestion(name, known)
                )
            elif lacking:
                result.notes.append(
                    f"'{name}' is not drawn where its layer is missing or the pixels are too "
                    f"coarse: {listing(dict.fromkeys(lacking), 5)}."
                )

    def _compose_albums(self, study: Study, views: dict[Place, View]) -> Iterator[Album]:
        from glandwise_plugins.analyses.pictures.album import Album, Contents, find_parameters
        from glandwise_plugins.analyses.pictures.colouring import fit_scale

        scales = {
            name: fit_scale(v.colourings[name] for v in views.values() if name in v.colourings)
            for name in self.colour_by
        }
        parameters = find_parameters(list(_name_families(study).values()))
        kinds = list(dict.fromkeys(self.show))
        contents = Contents(kinds, *parameters, scales, self.removed_percent, self.side, study.seed)
        cohort = study.cohort
        column = cohort.column(self.target_columns[0])
        classes = cohort.rows[column].replace("", f"no {column}")
        drawn = {region.id: region.drawn for region in cohort.regions}
        for (id, variant), view in views.items():
            on_slide = choice.group_neighbours(cohort, id, classes) if view.slide else {}
            name = f"{id} · {variant}" if len(study.variants) > 1 else id
            yield Album(name, view, contents, drawn[id] or view.outline, on_slide)


def _name_families(study: Study) -> dict[str, FeatureFamily]:
    assert study.recipe is not None
    return {step.alias: step.plugin for step in study.recipe.families}

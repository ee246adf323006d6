"""Connectivity of the graph that links nearby glands."""

import numpy as np
from pydantic import Field

from glandwise import Bools, Feature, FeatureFamily, Floats, Glands, Ints, Measure, Tissue
from glandwise.measuring import TOLERANCE, ratio
from glandwise_plugins.features import meanings
from glandwise_plugins.features.links import LinkDistance, components, refuse_crowding
from glandwise_plugins.features.paths import Paths, shortest_paths
from glandwise_plugins.features.summaries import apart, geometric, largest, mean, smallest

# Nuclei, if linked as far as glands, have hundreds of links each. Their paths would take minutes.
FEW_OBJECTS, MOST_LINKS_EACH = 2000, 150

EDGE_LENGTH = Measure(
    "edge_length", "um", "the length of a link", ("mean", "sd", "skewness", "kurtosis")
)


class Subgraph(FeatureFamily):
    """How nearby glands connect: path lengths, clustering and components of their graph."""

    name = "subgraph"
    long_name = "sub-graph connectivity"
    meanings = meanings.SUBGRAPH
    revision = 1
    link_um: LinkDistance = 200
    percentile: int = Field(
        90, ge=1, le=100, description="The share of paths, in %, that the trimmed features keep."
    )

    def features(self) -> list[Feature]:
        trimmed = f"longest of its shortest {self.percentile} % of paths"
        features = [
            Feature("nodes", "count", "Glands."),
            Feature("edges", "count", "Links between glands."),
            Feature("degree_mean", "count", "Mean number of links of a gland."),
            *_extent_features("", "longest shortest path"),
            *_extent_features(f"_{self.percentile}", trimmed),
            Feature("path_length_mean", "um", "Mean shortest path between connected glands."),
            Feature("clustering_c", "fraction", "Mean share of linked pairs among neighbours."),
            Feature("clustering_d", "fraction", "Clustering C with a gland among its neighbours."),
            Feature("clustering_e", "fraction", "Clustering C over linked glands only."),
            Feature("components", "count", "Connected components, isolated glands included."),
            Feature("giant_component_ratio", "fraction", "Glands in the largest component."),
            Feature("component_size_mean", "count", "Mean number of glands in a component."),
            *_tally_features("isolated", "without a link"),
            *_tally_features("end", "with one link"),
            *_tally_features("central", "that are linked, with an eccentricity of the radius"),
            *EDGE_LENGTH.features(),
        ]
        return geometric(features, fixed_length="^(?!nodes)")

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        if len(glands) > FEW_OBJECTS:
            refuse_crowding(glands, self.link_um, MOST_LINKS_EACH)
        component, links = components(glands, self.link_um), glands.neighbours(self.link_um).copy()
        links.data = apart(links.data)
        starts, targets = links.indptr.astype(np.int64), links.indices.astype(np.int64)
        degrees, sizes = np.diff(starts), np.bincount(component)
        linked = degrees > 0
        paths = shortest_paths(links, component, glands.centroids, self.percentile)
        return {
            "nodes": float(len(glands)),
            "edges": len(targets) / 2,
            "degree_mean": ratio(len(targets), len(glands)),
            **extent("", paths.longest, linked),
            **extent(f"_{self.percentile}", paths.trimmed, linked),
            "path_length_mean": ratio(paths.total.sum(), np.sum(sizes * (sizes - 1))),
            **clustering(starts, targets),
            "components": float(len(sizes)),
            "giant_component_ratio": ratio(int(sizes.max(initial=0)), len(glands)),
            "component_size_mean": ratio(len(glands), len(sizes)),
            **tally("isolated", ~linked),
            **tally("end", degrees == 1),
            **tally("central", central(paths, linked)),
            **EDGE_LENGTH.summarise(links.data[links.tocoo().row < targets]),
        }


def extent(suffix: str, eccentricities: Floats, linked: Bools) -> dict[str, float]:
    return {
        f"eccentricity{suffix}_mean": mean(eccentricities),
        f"diameter{suffix}": largest(eccentricities[linked]),
        f"radius{suffix}": smallest(eccentricities[linked]),
    }


def clustering(starts: Ints, targets: Ints) -> dict[str, float]:
    from glandwise_plugins.features.subgraph_kernels import links_among_neighbours

    k, e = np.diff(starts), links_among_neighbours(starts, targets)
    c = 2 * e / np.maximum(k * (k - 1), 1)
    d = 2 * (k + e) / np.maximum(k * (k + 1), 1)
    return {"clustering_c": mean(c), "clustering_d": mean(d), "clustering_e": mean(c[k > 0])}


def central(paths: Paths, linked: Bools) -> Bools:
    radius = smallest(paths.longest[linked])
    return linked & (paths.longest <= radius * (1 + TOLERANCE))


def tally(name: str, chosen: Bools) -> dict[str, float]:
    count = float(chosen.sum())
    return {f"{name}_count": count, f"{name}_share": ratio(count, len(chosen))}


def _extent_features(suffix: str, path: str) -> list[Feature]:
    return [
        Feature(f"eccentricity{suffix}_mean", "um", f"A gland's {path}: mean over all glands."),
        Feature(f"diameter{suffix}", "um", f"A gland's {path}: maximum over linked glands."),
        Feature(f"radius{suffix}", "um", f"A gland's {path}: minimum over linked glands."),
    ]


def _tally_features(name: str, which: str) -> list[Feature]:
    return [
        Feature(f"{name}_count", "count", f"Glands {which}."),
        Feature(f"{name}_share", "fraction", f"Share of glands {which}."),
    ]

"""What each family's features show, in a pathologist's words. A higher value means more of it."""

GRAPH = {
    "voronoi_*": "the room that each gland has round it",
    "delaunay_*": "the spacing of glands",
    "mst_edge_*": "the distance from gland to gland",
    "cell_area_total": "the area that glands are spread over",
    "gland_count": "the number of glands",
    "cells_per_area": "the crowding of glands",
    "density_nearest_*": "the distance from a gland to its neighbours",
    "density_within_*": "the crowding of glands",
}
SHAPE = {
    "area_ratio_*": "the roundness of glands",
    "distance_ratio_*": "the roundness of glands",
    "distance_*": "the departure of glands from a circle",
    "long_short_ratio_*": "the smoothness of gland outlines",
    "perimeter_ratio_*": "the infolding or elongation of glands",
    "smoothness_*": "the size and roughness of gland outlines",
    "hu_1_*": "the size of glands",
    "hu_2_*": "the size and elongation of glands",
    "hu_[34]_*": "the size and lopsidedness of glands",
    "hu_*": "an abstract measure of the size and lopsidedness of glands",
    "fractal_dimension_*": "the intricacy of gland outlines",
    "fourier_1_*": "the elongation of glands",
    "fourier_*": "the lobing of gland outlines",
}
SIZE = {
    "glands_per_mm2": "the crowding of glands",
    "covered_share": "the share of the tissue that glands take up",
    "solidity_*": "the lack of infolding in glands",
    "elongation_*": "the elongation of glands",
    "*": "the size of glands",
}
CGA = {
    "contrast_inverse_moment_*": "the alignment of neighbouring glands",
    "contrast_*": "the misalignment of neighbouring glands",
    "intensity_average_*": "the angle of glands on the slide",
    "energy_*": "the order in the directions of glands",
    "correlation_*": "the alignment of neighbouring glands",
    "information_measure_1_*": "the independence of neighbouring glands' directions",
    "information_measure_2_*": "the tie between neighbouring glands' directions",
    "*": "the disorder in the directions of glands",
}
ALIGNMENT = {
    "angle_*": "the angle between neighbouring glands",
    "crossing_share": "the share of neighbouring glands that lie across each other",
    "global_order": "the alignment of all glands",
    "*": "the alignment of neighbouring glands",
}
SUBGRAPH = {
    "nodes": "the number of glands",
    "edges": "the number of close pairs of glands",
    "degree_*": "the number of close neighbours of a gland",
    "clustering_*": "the tightness of clusters of glands",
    "components": "the number of separate clusters of glands",
    "giant_component_ratio": "the share of glands in the largest cluster",
    "component_size_*": "the number of glands in a cluster",
    "isolated_*": "the frequency of isolated glands",
    "end_*": "the frequency of glands with one close neighbour",
    "central_*": "the frequency of glands at the heart of the smallest clusters",
    "edge_length_skewness": "the lopsidedness of the distances between close glands",
    "edge_length_kurtosis": "the frequency of unusual distances between close glands",
    "edge_length_*": "the distance between close glands",
    "*": "the extent of clusters of glands",
}
HARALICK = {
    "contrast_inverse_moment_*": "the smoothness of the texture",
    "contrast_*": "the graininess of the texture",
    "intensity_average_*": "the paleness of the tissue",
    "energy_*": "the smoothness of the texture",
    "information_measure_1_*": "the randomness of the texture",
    "information_measure_2_*": "the regularity of the texture",
    "correlation_*": "the regularity of the texture",
    "*": "the patchiness of the texture",
}
NUCLEI = {
    "density": "the cellularity",
    "cover": "the share of the tissue that nuclei cover",
    "area_*": "the size of nuclei",
    "width_*": "the width of nuclei",
    "elongation_*": "the elongation of nuclei",
    "irregularity_*": "the irregularity of nuclear outlines",
    "darkness_*": "the darkness of nuclei",
    "unevenness_*": "the coarseness of chromatin",
    "margination_*": "the margination of chromatin",
    "spacing_*": "the gap between nuclei",
    "neighbours_*": "the crowding of nuclei",
    "chain_*": "the lining up of nuclei in rows",
    "piling_*": "the piling up of nuclei",
    "one_sidedness_*": "the tendency of nuclei to lie at the edge of a group",
    "alignment_*": "the parallel lie of neighbouring nuclei",
    "lengthwise_*": "the tendency of nuclei to lie along their row, not across it",
    "clumping_*": "the clumping of nuclei",
    "crowding_*": "the clumping of nuclei",
    "border_*": "the sharpness of the edges of groups of nuclei",
    "band_*": "the gathering of nuclei in bands",
    "pallor_*": "the amount of lumen and clear cytoplasm round nuclei",
    "lining_*": "the tendency of nuclei to line a pale space",
    "single_file_*": "the tendency of nuclei to lie in single file",
}
EPITHELIUM = {
    "epithelium_share": "the share of epithelium",
    "lumen_share": "the share of lumen",
    "stroma_share": "the share of stroma",
    "solid_share": "the share of solid epithelium, without a lumen",
    "lumens_per_mm2": "the density of lumens in the epithelium",
    "nuclei_per_mm2": "the cellularity of the epithelium",
    "nuclei_share": "the share of nuclei that are epithelial",
    "*thickness*": "the thickness of the epithelium",
    "*rows*": "the layering of nuclei in the epithelium",
    "openness_*": "the openness of glands",
    "lumens_*": "the number of lumens in a gland",
}
_STAINS = {"haematoxylin": "the nuclear stain", "eosin": "the cytoplasm and stroma"}
_GRAINS = {"1um": "fine", "2um": "medium", "4um": "coarse"}
_PATTERNS = {
    "dot": "dark dots",
    "tip": "dark streaks",
    "spur": "dark corners",
    "bulge": "rounded dark shapes",
    "edge": "straight edges",
    "bay": "rounded pale shapes",
    "notch": "pale corners",
    "slit": "pale clefts",
    "hole": "pale holes",
    "mixed": "grain and fibres",
}
LBP = {
    f"{stain}_{scale}_{pattern}": f"the amount of {grain} {shape} in {place}"
    for stain, place in _STAINS.items()
    for scale, grain in (_GRAINS | {"*": "small"}).items()
    for pattern, shape in _PATTERNS.items()
}

"""The nuclei and the fibres in the tissue round clear spaces."""

from glandwise import Bytes, Floats, Glands, Pixels
from glandwise_plugins.segmenters.stain_levels import GREEN, StainLevels

FIBRE_WINDOW_UM = 12.0  # radius: a few cells
EDGE_DENSITY = 0.24  # of the typical: beside a paler pixel, the gradient is that of a space


class Walls:
    """Measures walls in one region. A space without a wall in the region gets NaN."""

    def __init__(self, pixels: Pixels, levels: StainLevels, least_green: float) -> None:
        self._grid, self._image = pixels.grid, (pixels.rgb, pixels.mask)
        self._haematoxylin = levels.haematoxylin(least_green)
        self._densities = levels.densities(GREEN) / max(levels.typical_density, 1e-3)

    def nuclei(self, spaces: Glands, clear: Bytes, depth_um: float, share: float) -> Floats:
        """The haematoxylin that lies behind a share of each outline, before the next space."""
        from glandwise_plugins.segmenters.wall_kernels import lining

        points, depth = self._grid.to_pixels(spaces.points), depth_um / self._grid.mpp
        return lining(
            points, spaces.offsets, *self._image, clear, *self._haematoxylin, depth, share
        )

    def isotropy(self, spaces: Glands) -> Floats:
        """0 for a wall of parallel fibres, and 1 for one whose texture has no direction."""
        from glandwise_plugins.segmenters.wall_kernels import wall_isotropy

        points, radius = self._grid.to_pixels(spaces.points), FIBRE_WINDOW_UM / self._grid.mpp
        return wall_isotropy(
            points, spaces.offsets, *self._image, self._densities, radius, EDGE_DENSITY
        )

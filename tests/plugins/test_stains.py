import gc
import weakref

from glandwise import Tissue
from glandwise_plugins.stains import Stains
from nuclei_scenes import RAGGED, glands_and_nuclei


def test_stains_are_shared_only_by_the_same_pixels_and_end_with_them():
    tissue = Tissue.from_array(glands_and_nuclei()[0], 1.0)
    stains = Stains.measure(tissue)
    assert Stains.measure(tissue.for_plugin({})) is stains
    assert Stains.measure(tissue.within(RAGGED)).stained_um2 < stains.stained_um2
    assert Stains.measure(tissue.recoloured(lambda rgb: rgb // 2 + 128)).typical < stains.typical
    kept = weakref.ref(stains)
    del tissue, stains
    gc.collect()
    assert kept() is None

from .overlays import Overlays as Overlays
from .packing import layer_arrays as layer_arrays
from .packing import layer_in as layer_in
from .specimen import Specimen as Specimen

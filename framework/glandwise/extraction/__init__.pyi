from .overlays import Overlays as Overlays
from .specimen import Specimen as Specimen

from .drawing import Canvas as Canvas
from .grid import Grid as Grid
from .grid import Tile as Tile
from .network import Network as Network
from .outlines import mask_outline as mask_outline
from .slide import Block as Block
from .slide import Pyramid as Pyramid
from .slide import Slide as Slide

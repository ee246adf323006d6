from .slides.opening import image_colours as image_colours
from .slides.raster import is_raster as is_raster
from .slides.raster import read_raster as read_raster
from .targets import check_classes as check_classes
from .targets import check_reference as check_reference
from .targets import read_follow_up as read_follow_up
from .targets import select_rows as select_rows
from .text import matches_pattern as matches_pattern

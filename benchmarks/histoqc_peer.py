"""HistoQC's default pipeline, which `usable_tissue.py` runs in HistoQC's own environment.

Usage: python histoqc_peer.py SLIDE MAGNIFICATION [SLIDE MAGNIFICATION ...]

It writes HistoQC's masks into the current folder, and prints the CPU seconds of each slide.
"""

import logging
import sys
import threading
import time
from configparser import ConfigParser
from pathlib import Path

import numpy as np
from histoqc._pipeline import load_pipeline, setup_plotting_backend
from histoqc.BaseImage import BaseImage
from histoqc.config import read_config_template
from histoqc.data import managed_pkg_data


def time_slide(path, magnification, config, steps, shared):
    start = time.process_time()
    settings = {**config["BaseImage.BaseImage"], "base_mag": magnification}
    image = BaseImage(path, str(Path.cwd()), settings)
    for step, parameters in steps:
        if step.__name__ == "identifyBlurryRegions":
            np.save(f"{Path(path).name}_before_blur.npy", image["img_mask_use"])
        step(image, {**parameters, **shared})
    return time.process_time() - start


def main(arguments):
    slides = list(zip(arguments[::2], arguments[1::2], strict=True))
    config = ConfigParser()
    config.read_string(read_config_template("default"))
    setup_plotting_backend()
    logging.disable(logging.WARNING)
    with managed_pkg_data:
        managed_pkg_data.inject_pkg_data_fallback(config)
        pipeline = config, load_pipeline(config), {"lock": threading.Lock(), "shared_dict": {}}
        time_slide(*slides[0], *pipeline)  # start-up: the first slide trains two forests
        print(*(time_slide(*slide, *pipeline) for slide in slides))


if __name__ == "__main__":
    main(sys.argv[1:])

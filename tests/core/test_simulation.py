"""The simulated cohort's nuclei."""

import numpy as np
import pandas as pd
import shapely
from PIL import Image

from glandwise.simulation.cohort import write_cohort
from glandwise.simulation.layout import lay_out
from glandwise.simulation.nuclei import lay_out_nuclei
from glandwise.workers import Workers


def nuclei_at(severity):
    rng = np.random.default_rng(3)
    return lay_out_nuclei(lay_out(severity, 500, rng), severity, 500, rng).outlines


def test_nuclei_do_not_overlap():
    nuclei = nuclei_at(2)
    assert len(nuclei) > 300
    assert shapely.union_all(nuclei.polygons).area > 0.9999 * nuclei.areas.sum()


def test_nuclei_grow_and_vary_with_severity():
    benign, cancer = nuclei_at(0).areas, nuclei_at(2).areas
    assert np.median(cancer) > 1.2 * np.median(benign)
    assert cancer.std() / cancer.mean() > benign.std() / benign.mean()


def test_the_truth_file_marks_the_nuclei_that_are_painted(tmp_path):
    write_cohort(tmp_path, Workers(1, progress=False), patients=1)
    row = pd.read_csv(tmp_path / "regions.csv").iloc[1]
    labels = np.asarray(Image.open(tmp_path / row["nuclei_truth"]))
    red = np.asarray(Image.open(tmp_path / row["image"]))[..., 0]
    assert labels.max() > 500
    assert np.median(red[labels > 0]) < np.percentile(red[labels == 0], 1)

# Lee's first experiment (Table 4). From the project's folder, after `glandwise demo`:
#   glandwise run examples/lee_detection.yaml -o demo/lee_detection
name: Cancer from gland angularity, against other families

cohort:
  manifest: ../demo/regions.csv

segmenters: [region_growing]
features:
  - cga
  - shape
  - graph: {radii_um: [80, 160, 240, 320, 400]}
  - haralick

analyses:
  - classification:          # all of a patient's regions count here, as in the paper
      classes: [benign, cancer]
      validation: {cross_validation: {folds: 3, repeats: 5}}    # Lee has 100 repeats
      feature_sets:
        cga: ["cga.*"]
        shape: ["shape.*"]
        voronoi: ["graph.voronoi_*"]
        delaunay: ["graph.delaunay_*"]
        mst: ["graph.mst_*"]
        density: ["graph.density_*"]
        texture: ["haralick.*"]
      compare_to: cga
      classifiers: [random_forest]
      rank_sum_test: true    # as in Lee, beside a test that holds its error rate

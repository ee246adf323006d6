# Lee's second experiment (Table 5). From the project's folder, after `glandwise demo`:
#   glandwise run examples/lee_families.yaml -o demo/families
name: Recurrence from gland angularity, against other families

cohort:
  manifest: ../demo/regions.csv
  clinical: ../demo/patients.csv

segmenters: [region_growing]
features:
  - cga
  - shape
  - graph: {radii_um: [80, 160, 240, 320, 400]}
  - haralick

analyses:
  - classification:
      where: {label: cancer}
      target: {event: recurred, time: months, horizon: 60}
      per_patient: largest
      classes: [0, 1]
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

# Lee's comparison of feature families. From the project's folder, after `glandwise demo`:
#   glandwise run examples/lee_families.yaml -o demo/families
name: Recurrence from gland angularity, against other families

cohort:
  manifest: ../demo/regions.csv
  clinical: ../demo/patients.csv

segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - classification:
      where: {label: cancer}
      target: {event: recurred, time: months, horizon: 60}
      per_patient: mean
      classes: [0, 1]
      validation: {cross_validation: {folds: 3, repeats: 10}}    # Lee has 100 repeats
      feature_sets:
        cga: ["cga.*"]
        shape: ["shape.*"]
        voronoi: ["graph.voronoi_*"]
        delaunay: ["graph.delaunay_*"]
        mst: ["graph.mst_*"]
        density: ["graph.density_*"]
        texture: ["haralick.*"]
        clinical: [psa, age]
        cga_and_clinical: ["cga.*", psa, age]
      compare_to: cga
      classifiers: [random_forest]
  - pictures: {where: {site: north}}

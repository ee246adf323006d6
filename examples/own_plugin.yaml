# From the project's folder, after `glandwise demo`:
#   glandwise run examples/own_plugin.yaml -o demo/own_plugin
name: Crowding beside shape, under two segmenter settings
plugins: [crowding.py]

cohort:
  manifest: ../demo/regions.csv

segmenters:
  - kmeans
  - kmeans: {min_area_um2: 400, as: kmeans_large}
features:
  - shape
  - crowding
  - crowding: {min_area_um2: 2000, as: crowding_large}

analyses:
  - stability: {reference: benign}
  - classification:
      classes: [benign, cancer]
      feature_sets: {shape: ["shape.*"], crowding: ["crowding*"]}
      selectors: [mrmr]
      top: 2
      classifiers: [logistic]

# From the project's folder, after `glandwise demo`:
#   glandwise train-segmenter demo/regions.csv -o demo/glands.learned
#   glandwise run examples/compare_segmenters.yaml -o demo/segmenters
# Training takes about five minutes: it trains once for a held-out score, and again on all images.
# `learned` is scored here on images that it trained on. For your own comparison, train on others.
name: Five segmenters side by side

cohort:
  manifest: ../demo/regions.csv

segmenters:
  - kmeans
  - region_growing
  - epithelial
  - learned: {model: ../demo/glands.learned}
  - imported: {column: truth, as: true_glands}

analyses:
  - stability: {reference: benign}
  - classification: {classes: [benign, cancer], selectors: [mrmr], classifiers: [lda]}
  - compare_segmenters

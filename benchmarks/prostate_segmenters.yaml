# Four segmenters on public prostate images. Put it beside their manifest, or change the paths. First:
#   glandwise train-segmenter ../prostate_glands/manifest.csv -o prostate.learned
cohort: {manifest: manifest.csv}
segmenters: [kmeans, region_growing, epithelial, learned: {model: prostate.learned}]
analyses:
  - stability: {reference: benign}
  - classification:
      classes: [benign, cancer]
      feature_sets: {glands: ["graph.*", "shape.*", "cga.*", "subgraph.*"]}
      selectors: [sfs, wilcoxon, mrmr, roc]
      classifiers: [lda, qda, svm, random_forest]
  - compare_segmenters

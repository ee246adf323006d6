# Leo's study on a real table of 20 sites. Copy this file to the data folder, and run it there.
name: Leo's study on ABIDE
cohort:
  table: tables/abide.csv
  families: {thickness: "*_thickness", volume: "*"}
analyses:
  - stability: {reference: control, metrics: [pi, li, site_effect]}
  - discriminability: {classes: [control, autism]}
  - classification:
      classes: [control, autism]
      stable: {metric: pi, below: 0.25, reference: control}
      selectors: [sfs, wilcoxon, mrmr, roc]
      classifiers: [lda, qda, svm, random_forest]

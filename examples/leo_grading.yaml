# Leo's second experiment (Tables 4 and 5, and Figure 4). From the project's folder, after
# `glandwise demo`:
#   glandwise run examples/leo_grading.yaml -o demo/grading
name: Grade 3 against grade 4 on held-out sites

cohort:
  manifest: ../demo/regions.csv

segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - stability: {reference: benign}
  - discriminability: {target: grade, classes: [3, 4], per_patient: largest}
  - classification:
      target: grade
      classes: [3, 4]
      per_patient: largest
      stable: {metric: pi, below: 0.25, reference: benign}
      selectors: [sfs, wilcoxon, mrmr, roc]
      classifiers: [lda, qda, svm, random_forest]

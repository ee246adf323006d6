# Leo's first experiment (Tables 1 to 3 and Figure 3). From the project's folder, after
# `glandwise demo`:
#   glandwise run examples/leo_detection.yaml -o demo/detection
name: Cancer detection on held-out sites

cohort:
  manifest: ../demo/regions.csv

segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - stability: {reference: benign, metrics: [pi, li]}
  - discriminability: {classes: [benign, cancer], per_patient: largest}
  - classification:
      classes: [benign, cancer]
      per_patient: largest
      validation: leave_one_site_out
      stable: {metric: pi, below: 0.25, reference: benign}
      selectors: [sfs, wilcoxon, mrmr, roc]
      classifiers: [lda, qda, svm, random_forest]
      final: {stable: true, selector: sfs, classifier: qda}
  - confounding

# yaml-language-server: $schema=.study.schema.json
# Leo's study on simulated tissue. Edit it, then run it again:
#   glandwise run study.yaml -o results
format: 1
name: Demo on simulated tissue
seed: 0

cohort:
  manifest: regions.csv
  clinical: patients.csv

normalizers: [none]     # [none, macenko] shows what colour normalisation does to stability
segmenters: [kmeans]    # add `kmeans: {min_area_um2: 400, as: kmeans_large}` to compare
features: [graph, shape, cga, subgraph, haralick]

analyses:
  - stability: {reference: benign, metrics: [pi, li]}
  - discriminability: {classes: [benign, cancer]}
  - classification: &leo
      classes: [benign, cancer]     # negative, positive
      validation: leave_one_site_out
      stable: {metric: pi, below: 0.25, reference: benign}
      selectors: [sfs, wilcoxon, mrmr, roc]
      top: 5
      classifiers: [lda, qda, svm, random_forest]
  - classification:
      <<: *leo
      as: grading
      final: {stable: true, selector: sfs, classifier: qda}   # saved for `glandwise predict`
      target: grade
      classes: [3, 4]

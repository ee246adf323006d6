# yaml-language-server: $schema=.study.schema.json
# A study on simulated tissue. Edit it, then run it again:
#   glandwise run study.yaml -o results
format: 1
name: Demo on simulated tissue
seed: 0

cohort:
  manifest: regions.csv
  clinical: patients.csv
  material: simulated prostate tissue

normalizers: [none]         # [none, macenko] shows what colour normalisation does to stability
segmenters: [pretrained]    # [pretrained, kmeans] measures everything with both
features: [graph, shape, cga, subgraph, haralick, nuclei, epithelium, lbp]

analyses:
  - classification:         # a ridge model on all features, tested on each site in turn
      classes: [benign, cancer]     # negative, positive
      final: {}                     # saved for `glandwise predict`
  - classification:
      as: grading
      target: grade
      classes: [3, 4]
      final: {}
  - stability: {reference: benign, metrics: [pi, li]}
  - discriminability: {classes: [benign, cancer]}

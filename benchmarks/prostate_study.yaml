# Leo's study on public prostate images. Put it beside their manifest, or change the path.
name: Benign against cancer, from three public sources
cohort: {manifest: manifest.csv}
normalizers: [none, macenko]
segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - stability: {reference: benign}
  - discriminability: {classes: [benign, cancer]}
  - classification:
      classes: [benign, cancer]
      stable: {metric: pi, below: 0.25, reference: benign}
      selectors: [sfs, wilcoxon, mrmr, roc]
      classifiers: [lda, qda, svm, random_forest]
  - confounding

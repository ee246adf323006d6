# Four segmenters on public prostate images. Put it beside their manifest, or change the path.
cohort: {manifest: manifest.csv}
segmenters: [kmeans, region_growing, epithelial, pretrained]
features: [graph, shape, cga, subgraph]
analyses:
  - classification: {classes: [benign, cancer]}
  - compare_segmenters

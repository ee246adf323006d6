# Leo's Figure 1. From the project's folder, after `glandwise demo`:
#   glandwise run examples/leo_gland_removal.yaml -o demo/gland_removal
name: How features change as glands are missed

cohort:
  manifest: ../demo/regions.csv

segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - robustness: {perturbations: [drop_glands], sample: 4}

# Leo's Figure 1. From the project's folder, after `glandwise demo`:
#   glandwise run examples/leo_gland_removal.yaml -o demo/gland_removal
name: How features change as glands are missed

cohort:
  manifest: ../demo/regions.csv

segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - pictures:                # Figures 1a and 1b
      where: {label: benign, site: north}
      show: removal
      removed_percent: 10
  - robustness:              # Figure 1c
      where: {label: benign}
      perturbations: [drop_glands]
      sample: 4

# Leo's third experiment (Table 6 and Figure 5). From the project's folder, after
# `glandwise demo`:
#   glandwise run examples/leo_normalisation.yaml -o demo/normalisation
name: Does colour normalisation make features stable?

cohort:
  manifest: ../demo/regions.csv

normalizers: [none, macenko, reinhard]   # the first is the baseline

segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - stability: {reference: benign, metrics: [pi]}

format: 1
seed: 3
cohort: {manifest: regions.csv}
normalizers: [none, macenko, reinhard]
segmenters: [kmeans, region_growing, epithelial]
features: [graph, shape, cga, subgraph, haralick, size, alignment]
output: {overlays: 0}

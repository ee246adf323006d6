format: 1
cohort: {manifest: regions.csv}
nuclei: blobs
features: [nuclei, lbp]
output: {overlays: 0}

format: 1
cohort: {manifest: regions.csv}
segmenters: [pretrained]
features: [size, epithelium]
output: {overlays: 0}

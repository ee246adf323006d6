# The shortest spec on public prostate images. Put it beside their manifest, or change the path.
name: The defaults on three public sources
cohort: {manifest: manifest.csv}
analyses:
  - classification: {classes: [benign, cancer], final: {}}

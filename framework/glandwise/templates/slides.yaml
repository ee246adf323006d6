# Simulated slides with a label each, and no outlines. Half hold a small focus of cancer.
#   glandwise run slides.yaml -o mapped
format: 1
name: Finding foci in simulated slides

cohort:
  manifest: slides.csv
  material: simulated prostate tissue
  split: {tiles: {size_um: 300}}

analyses:
  - classification:
      classes: [benign, cancer]
      pool: {by: image, how: top}   # learns from tiles, and validates one score for each slide
      final: {}

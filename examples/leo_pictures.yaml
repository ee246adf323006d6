# Leo's Figure 2. From the project's folder, after `glandwise demo`:
#   glandwise run examples/leo_pictures.yaml -o demo/leo_pictures
name: Glands and their graphs in benign, grade 3 and grade 4 tissue

cohort:
  manifest: ../demo/regions.csv

segmenters: [kmeans]
features: [shape, subgraph]

analyses:
  - pictures:
      where: {site: north}
      target: grade          # one region of each label and grade
      # `slide` shows a slide's annotations. The demo has none: each of its images is one region.
      show: [slide, outlines, delaunay, subgraphs]
      colour_by: [shape.smoothness]
      side: 800

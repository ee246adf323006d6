# Lee's Figures 1, 2, 4 and 6. From the project's folder, after `glandwise demo`:
#   glandwise run examples/lee_pictures.yaml -o demo/lee_pictures
name: Gland angularity in a patient with recurrence and in one without

cohort:
  manifest: ../demo/regions.csv
  clinical: ../demo/patients.csv

segmenters: [region_growing]
features: [cga, haralick]

analyses:
  - pictures:
      where: {label: cancer, site: north}
      target: recurred       # one region of each class. To choose them, list them under `regions`
      per_patient: largest
      show: [outlines, angles, subgraphs, cooccurrence, voronoi, delaunay, spanning_tree]
      colour_by: [cga.intensity_average, haralick.contrast_average]
      side: 800

# Lee's choice of bin width and link distance. From the project's folder, after `glandwise demo`:
#   glandwise run examples/lee_parameters.yaml -o demo/parameters
name: Angularity with its parameters chosen inside each fold

cohort:
  manifest: ../demo/regions.csv
  clinical: ../demo/patients.csv

features:
  - cga
  - cga: {bin_degrees: 5, as: cga_fine}
  - cga: {link_um: 100, as: cga_near}

segmenters: [region_growing]
analyses:
  - classification:
      where: {label: cancer}
      target: recurred
      per_patient: largest
      classes: [0, 1]
      validation: {cross_validation: {folds: 3, repeats: 3}}
      feature_sets:
        default: ["cga.*"]
        tuned: {choose_from: [["cga.*"], ["cga_fine.*"], ["cga_near.*"]]}
      classifiers: [random_forest]

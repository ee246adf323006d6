# Lee's comparison with nomograms. From the project's folder, after `glandwise demo`:
#   glandwise run examples/lee_nomograms.yaml -o demo/nomograms
name: Recurrence in an independent cohort, beside the nomograms

cohort:
  manifest: ../demo/regions.csv
  clinical: ../demo/patients.csv

segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - classification:
      as: recurrence
      where: {label: cancer}
      target: {event: recurred, time: months, horizon: 60}
      per_patient: mean
      classes: [0, 1]
      validation: {holdout: {column: cohort, test: B}}
      feature_sets: {cga: ["cga.*"]}
      risk_scores: [kattan, stephenson, capra, mskcc]
      classifiers: [random_forest]
  - survival:
      time: months
      event: recurred
      models: [recurrence]
      groups: predicted_class
      risk_scores: [kattan, stephenson, capra, capra_s, mskcc]

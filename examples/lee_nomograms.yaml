# Lee's third experiment (Tables 2, 6, 7 and 8, and Figure 7). From the project's folder, after
# `glandwise demo`:
#   glandwise run examples/lee_nomograms.yaml -o demo/nomograms
name: Recurrence from gland angularity, beside the nomograms

cohort:
  manifest: ../demo/regions.csv
  clinical: ../demo/patients.csv

segmenters: [region_growing]
features: [cga]

analyses:
  - classification:          # Table 6: cross-validation within cohort B
      as: within_cohort
      where: {label: cancer, cohort: B}
      target: {event: recurred, time: months, horizon: 60}
      per_patient: largest
      classes: [0, 1]
      validation: {cross_validation: {folds: 3, repeats: 5}}    # Lee has 100 repeats
      feature_sets: {cga: ["cga.*"]}
      risk_scores: [kattan, stephenson, capra, mskcc]
      classifiers: [random_forest]    # it also turns each risk score into classes
      rank_sum_test: true    # as in Lee, beside a test that holds its error rate
  - classification:          # Table 7: trained on cohort A, and tested on cohort B
      as: recurrence
      where: {label: cancer}
      target: {event: recurred, time: months, horizon: 60}
      per_patient: largest
      classes: [0, 1]
      validation: {holdout: {column: cohort, test: B}}
      feature_sets: {cga: ["cga.*"]}
      risk_scores: [kattan, stephenson, capra, mskcc]
      classifiers: [random_forest]
  - survival:                # Figure 7 and Table 8
      time: months
      event: recurred
      models: [recurrence]
      groups: predicted_class
      risk_scores: [kattan, stephenson, capra, mskcc]

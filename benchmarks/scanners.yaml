# Which families agree on the same tissue under other scanners and stains. Put it beside the
# manifest of the PLISM fields, or change the path.
name: The same tissue under seven scanners and thirteen stains
cohort: {manifest: manifest.csv, columns: {patient: field}, patient_ids: global}
segmenters: [kmeans]
features: [graph, shape, cga, subgraph, haralick, size, alignment, nuclei, lbp]
analyses:
  - stability: {as: scanners, same: patient, where: {series: scanner}}
  - stability: {as: stains, same: patient, where: {series: stain}}

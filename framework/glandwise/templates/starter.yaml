# yaml-language-server: $schema=.study.schema.json
# Check this spec:   glandwise validate study.yaml
# Try it:            glandwise run study.yaml -o trial --sample 8
# Run it:            glandwise run study.yaml -o results
format: 1
name: NAME
seed: 0

cohort:
  # One row an image. Fill in `patient` and `site`, `label` where there is no annotation file,
  # and `mpp` (um per pixel) where the file does not state it.
  manifest: regions.csv
  # split: {tiles: {size_um: 500}}    # for slides without annotations; or `pieces`, for cores
  # columns: {site: Hospital}       # only where your headers differ
  # clinical: patients.xlsx         # one row a patient
  # annotations:                    # `validate` lists the classes and colours that it finds
  #   labels: {Tumor: cancer, "#ffff00": benign}
  #   keep: largest_per_patient     # of each label; or all, largest_per_image

normalizers: [none]                 # [none, macenko] compares the two
segmenters: [pretrained]
# features: [shape, nuclei]         # by default, all that the segmenter allows

# output: {objects: true}           # every gland and nucleus, as tables and for QuPath

# Once the regions have sites and labels, remove the "# " from these lines.
# analyses:
#   - classification:
#       classes: [benign, cancer]   # negative, positive
#       # pool: {by: image, how: top}   # with tiles: one score for each slide
#       final: {}                   # saves the model for `glandwise predict`
#   - stability: {reference: benign}
#   - discriminability: {classes: [benign, cancer]}

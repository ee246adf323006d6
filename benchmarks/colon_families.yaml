# Lee's comparison of families on GlaS. Copy this file to the data folder, and run it there.
name: Feature families on colon glands
cohort: {manifest: colon_glands/manifest.csv}
segmenters: [{imported: {column: truth}}, kmeans]
features: [graph, shape, cga, subgraph, haralick]
analyses:
  - classification:
      classes: [benign, malignant]
      validation: {cross_validation: {folds: 3, repeats: 20}}
      feature_sets:
        cga: "cga.*"
        shape: "shape.*"
        voronoi: "graph.voronoi_*"
        delaunay: "graph.delaunay_*"
        mst: "graph.mst_*"
        density: "graph.density_*"
        texture: "haralick.*"
      classifiers: [random_forest]
      rank_sum_test: true

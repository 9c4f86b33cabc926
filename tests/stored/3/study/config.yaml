data: {table: covariances.csv}
metric: balanced_error
forest_sizes: [8]
seeds: 1
permutations: 20
restrictions:
  ensemble: {strategy: ensemble}
  selected: {strategy: ensemble, select: {n_features_to_select: 3, n_repeats: 8}}
  tangent: {strategy: tangent}

data: {table: simulated.csv}
problems:
  three: [a, b, c]
  two: [c, a]
forest_sizes: [12]
seeds: 1
restrictions:
  individual: {strategy: individual}
  global: {strategy: global}
  blend: {strategy: blend}
  all_others: {strategy: all_others}
  fixed: {strategy: fixed, donors: [s0, s2]}
  F2: {strategy: ranked, max_donors: 2, max_alpha: 0.5}
  stepwise: {strategy: stepwise}
selection:
  simulated: {n_features_to_select: 3, n_rounds: 4, n_repeats: 8, max_folds: 10}

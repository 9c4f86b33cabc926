# A small study of the built-in simulated cohort. docs/config.md describes every key.

# For your own data: a table with one row a segment. Every column not named here is a feature.
# data:
#   table: segments.csv
#   subject: subject
#   label: state

# Each problem's classes. Leave this out for one problem, `all`, with every class.
problems:
  three_class: [somnolence, wakeful, mentation]
  mentation_wakeful: [mentation, wakeful]
  somnolence_wakeful: [somnolence, wakeful]
  somnolence_mentation: [somnolence, mentation]

forest_sizes: [100, 300, 1000]
seeds: 3

restrictions:
  individual: {strategy: individual}
  ensemble: {strategy: ensemble} # the one to recommend
  lda: {strategy: lda}
  blend: {strategy: blend}
  F9: {strategy: ranked, max_donors: 9, max_alpha: 1.0}
  F3: {strategy: ranked, max_donors: 3, max_alpha: 0.5}
  F2: {strategy: ranked, max_donors: 2, max_alpha: 0.5}
  F1: {strategy: ranked, max_donors: 1, max_alpha: 0.5}
  fixed: {strategy: fixed, donors: [sim02, sim05, sim08, sim11]}

# Leave this out for one figure, `errors`, with every problem and restriction.
figures:
  fig1: {restrictions: [individual, F9, F3, blend]}
  methods: {restrictions: [individual, F9, lda, ensemble]}
  fig2: {problems: [mentation_wakeful], restrictions: [individual, F3, F2, F1, fixed]}

# Rosa's AdaBoost feature selection. With no `table`, on a simulated one of the paper's shape.
selection:
  simulated: {n_features_to_select: 22, n_rounds: 24, n_repeats: 100, max_folds: 475, seeds: 1}

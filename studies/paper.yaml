# The full grid of Klaschka's study, 9,600 cells, on the simulated cohort: the paper's data is not public.

problems:
  three_class: [somnolence, wakeful, mentation]
  mentation_wakeful: [mentation, wakeful]
  somnolence_wakeful: [somnolence, wakeful]
  somnolence_mentation: [somnolence, mentation]

metric: error
forest_sizes: [100, 200, 500, 1000, 2000, 5000, 10000, 20000]
seeds: 50

restrictions:
  individual: {strategy: individual}
  F9: {strategy: ranked, max_donors: 9, max_alpha: 1.0}
  F3: {strategy: ranked, max_donors: 3, max_alpha: 0.5}
  F2: {strategy: ranked, max_donors: 2, max_alpha: 0.5}
  F1: {strategy: ranked, max_donors: 1, max_alpha: 0.5}
  # The paper's set came from its own subjects. This one has a subject from each simulated family.
  fixed: {strategy: fixed, donors: [sim02, sim05, sim08, sim11]}

figures:
  fig1: {restrictions: [individual, F9, F3]}
  fig2: {problems: [mentation_wakeful], restrictions: [individual, F3, F2, F1, fixed]}

results: results/paper

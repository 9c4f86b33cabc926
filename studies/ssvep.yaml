# SSVEP with an exoskeleton (Kalunga, Chevallier, Barthélemy et al., Neurocomputing, 2016; CC0).
# The recordings of docs/tutorial.md, with features that are chosen by hand.

data:
  recordings: studies/ssvep.csv
  folder: data/ssvep
  channels: all
  window: [1, 5] # seconds after the cue
  features: covariance
  bands: [[12, 14], [16, 18], [20, 22]] # around the three flash frequencies

forest_sizes: [500]
seeds: 3

restrictions:
  individual: {strategy: individual}
  tangent: {strategy: tangent}
  ensemble: {strategy: ensemble}

results: results/ssvep

# EEG During Mental Arithmetic Tasks 1.0.0 (PhysioNet, doi:10.13026/C2JQ1P; Zyma et al., Data 4(1):14, 2019; ODC-By 1.0).
# Klaschka's features and forests on real data. Each state is one recording, so the errors are lower than a new session's.

data:
  recordings: studies/eegmat.csv
  folder: data/eegmat # the downloaded EDF files, of any number of subjects

forest_sizes: [100, 500, 2000]
seeds: 5

restrictions:
  individual: {strategy: individual}
  ensemble: {strategy: ensemble}
  lda: {strategy: lda}
  blend: {strategy: blend}
  F9: {strategy: ranked, max_donors: 9, max_alpha: 1.0}
  F3: {strategy: ranked, max_donors: 3, max_alpha: 0.5}

results: results/eegmat

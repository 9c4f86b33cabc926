# Three public data sets of three paradigms, in one study. docs/accuracy.md credits them. They go under data/.

datasets:
  ssvep:
    recordings: data/ssvep/manifest.csv
    channels: all
    features: auto
    window: [0, 5]
  imagery:
    recordings: data/imagery/manifest.csv
    channels: all
    features: auto
    window: [0, 4]
  oddball:
    recordings: data/oddball/manifest.csv
    channels: all
    features: auto
    window: [0, 0.8]

metric: balanced_error
forest_sizes: [500]
seeds: 1
baseline: tangent
restrictions:
  tangent: {strategy: tangent}
  csp: {strategy: csp}
  xdawn: {strategy: xdawn}
  ensemble: {strategy: ensemble}

results: results/public

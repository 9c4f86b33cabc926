# Does mixing larger forests overfit more? Lay your data over this file, as docs/accuracy.md shows.

forest_sizes: [100, 500, 2000, 20000]
seeds: 8

restrictions:
  individual: {strategy: individual}
  blend: {strategy: blend}
  F9: {strategy: ranked, max_donors: 9, max_alpha: 1.0}
  F9_worst: {strategy: ranked, max_donors: 9, max_alpha: 1.0, donor_order: worst_first}
  F3: {strategy: ranked, max_donors: 3, max_alpha: 0.5}

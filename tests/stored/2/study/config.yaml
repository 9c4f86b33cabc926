data: {table: even.csv}
forest_sizes: [12]
seeds: 2
restrictions:
  individual: {strategy: individual}
  global: {strategy: global}
  blend: {strategy: blend}
  F2: {strategy: ranked, max_donors: 2, max_alpha: 0.5}

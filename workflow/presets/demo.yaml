# Every rule of `all` on a small grid, into results/demo/.
dataset:
  name: demo
grid:
  cases: [constant, f, f+tau+B]
  snr_db: [10, 30]
simulation:
  pulses_per_subset: 80
methods:
  cnn:
    settings: {episodes: 200, halve_every: 50, validate_every: 50}
  relation_net:
    settings: {episodes: 400, halve_every: 100, validate_every: 100}
evaluation:
  episodes: 200
fusion:
  population: 2000

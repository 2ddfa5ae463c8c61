# The papers' full sizes, for a GPU or a cluster, into results/paper/.
dataset:
  name: paper
simulation:
  pulses_per_subset: 1000
methods:
  cnn:
    settings: {episodes: 20000, halve_every: 10000, validate_every: 1000}
  relation_net:
    settings: {episodes: 20000, halve_every: 10000, validate_every: 1000}
fusion:
  population: 60000

# Every setting of the workflow. Edit, then run `snakemake all` or `dvc repro`:
# only the jobs that a change reaches run again. Units are SI unless a name says otherwise.

seed: 0                     # of the simulator, the methods and the test episodes
sweep: {}                   # further runs, such as {seed: [0, 1, 2], evaluation.shots: [1, 5]}

dataset:
  name: ""                  # results go to results/<name>/; empty for results/ itself
  manifest: ""              # a CSV of your recordings, used in place of the simulator
  annotations: false        # true: the recordings' SigMF annotations give the pulses' bounds
  arrays: null              # or windows that are already cut: see docs/parameters.md
  reference_mode: ""        # the manifest's mode that gives support pulses; empty for any
  window: null              # samples that the paper's methods get; null for 1024, or the arrays' length
  pulses_per_recording: 1000  # at most, from the start of each

grid:                       # a cell is one case at one SNR
  cases: [constant, f, tau, B, f+tau, f+B, tau+B, f+tau+B]   # what changes: frequency, width, bandwidth
  snr_db: [10, 20, 30]      # in-pulse power over the noise power in the sampled band

simulation:
  pulses_per_subset: 200    # of each emitter in each mode
  modes:                    # step k of a case adds k steps to each parameter that it names
    frequency_hz: 5.0e+7    # the constant mode: an LFM pulse at this IF
    width_s: 1.0e-6
    bandwidth_hz: 1.0e+7
    frequency_step_hz: 2.0e+6
    width_step_s: 8.0e-8
    bandwidth_step_hz: 2.0e+6
    train: [1, 3, 5, 7]     # the paper's V1 subsets
    validation: [2, 6]      # V2
    test: [4, 8, 10]        # U: one inside the range above, and two beyond it
  chain:                    # the same in every transmitter
    oversampling: 4         # the IF stages run at this multiple of the receiver's rate
    drive_dbm: 14           # out of the DDS; every stage has unity gain
    lo_dbm: 13
    if_filter: {low_hz: 1.5e+7, high_hz: 2.0e+8, order: 2}   # Butterworth
    coupling_hz: 1.0e+7     # corner of the mixer's AC coupling
    rf_filter: {low_hz: 5.0e+6, high_hz: 4.0e+8, order: 4}   # edges above the LO
    rf_stopband_db: -60     # what the RF filter leaves of the mixer's low-frequency leakage
    phase_noise_offsets_hz: [1.0e+3, 1.0e+4, 1.0e+5, 1.0e+6, 1.0e+7]
  receiver:
    sample_rate_hz: 5.0e+8
    samples: 1024
    centre_above_lo_hz: 1.25e+8
    lead_s: 1.0e-7          # from the window's start to the pulse
    arrival_jitter_s: 2.0e-9  # uniform, for each pulse
    carrier_offset_hz: 5.0e+3 # standard deviation, for each pulse
    gain_spread_db: 3       # uniform within plus and minus this, for each pulse
  emitters:                 # drawn once around the paper's Table 1, which fills in what is left out
    - dds: {phase_bits: 13, amplitude_bits: 12, inl_lsb: 4, dnl_lsb: 0.5}
      if_amplifier: {p1db_dbm: 16, ip2_dbm: 17.5, ip3_dbm: 34.5}
      mixer:
        ip2_dbm: 39.5
        ip3_dbm: 22.5
        sideband_db: -200          # the five leakages are -200 dB where they are left out
        input_to_output_db: -200   # the paper calls the mixer's input its RF port
        lo_to_output_db: -200
        lo_to_input_db: -200
        input_to_lo_db: -200
      rf_amplifier: {p1db_dbm: 15, ip2_dbm: 23, ip3_dbm: 36}
      phase_noise_dbc_hz: [-83, -103, -108, -113, -133]
    - dds: {phase_bits: 11, amplitude_bits: 9, inl_lsb: 5, dnl_lsb: 0.7}
      if_amplifier: {p1db_dbm: 18.5, ip2_dbm: 19.5, ip3_dbm: 35}
      mixer: {ip2_dbm: 41, ip3_dbm: 22.5}
      rf_amplifier: {p1db_dbm: 17, ip2_dbm: 18.5, ip3_dbm: 37.5}
      phase_noise_dbc_hz: [-85, -105, -110, -115, -135]
    - dds: {phase_bits: 10, amplitude_bits: 8, inl_lsb: 3.5, dnl_lsb: 0.7}
      if_amplifier: {p1db_dbm: 16, ip2_dbm: 22.5, ip3_dbm: 37}
      mixer: {ip2_dbm: 37, ip3_dbm: 26}
      rf_amplifier: {p1db_dbm: 15, ip2_dbm: 20, ip3_dbm: 34.5}
      phase_noise_dbc_hz: [-82, -102, -107, -112, -132]
    - dds: {phase_bits: 11, amplitude_bits: 10, inl_lsb: 4, dnl_lsb: 0.4}
      if_amplifier: {p1db_dbm: 15.5, ip2_dbm: 21, ip3_dbm: 34.5}
      mixer: {ip2_dbm: 42, ip3_dbm: 23.5}
      rf_amplifier: {p1db_dbm: 16.5, ip2_dbm: 22, ip3_dbm: 35}
      phase_noise_dbc_hz: [-86, -106, -111, -116, -136]
    - dds: {phase_bits: 11, amplitude_bits: 10, inl_lsb: 2, dnl_lsb: 0.2}
      if_amplifier: {p1db_dbm: 18.5, ip2_dbm: 17.5, ip3_dbm: 37}
      mixer: {ip2_dbm: 39, ip3_dbm: 27.5}
      rf_amplifier: {p1db_dbm: 16.5, ip2_dbm: 22.5, ip3_dbm: 35.5}
      phase_noise_dbc_hz: [-84, -104, -109, -114, -134]

methods:                    # set one to null to leave it out, or the section to leave this half out
  envelope_front:           # lengths are in samples; the paper enrols on the constant mode alone
    settings: {smoothing: 3, front: 128, enrol_on: reference}
  bispectrum:
    settings: {segment: 64, enrol_on: reference}
  ambiguity:
    settings: {lags: 16, enrol_on: reference}
  pulse_parameters:
    settings: {smoothing: 7, edge: 16, enrol_on: reference}
  envelope_front_all_modes: {class: envelope_front, settings: {enrol_on: all}}
  bispectrum_all_modes: {class: bispectrum, settings: {enrol_on: all}}
  ambiguity_all_modes: {class: ambiguity, settings: {enrol_on: all}}
  pulse_parameters_all_modes: {class: pulse_parameters, settings: {enrol_on: all}}
  cnn:
    settings:               # as for relation_net
      episodes: 800
      halve_every: 160
      validate_every: 100
      fine_tune_episodes: 0
      filters: 32
      kernel_size: 3
      device: auto
      pulses_per_emitter: 6 # in each batch
      as_published: false
      learning_rate: null
      input: null
      warm_up_episodes: null
      dense_rate_share: null
      averaging_start: null
      keep_best: null
  relation_net:
    settings:
      episodes: 1000
      halve_every: 200      # episodes between halvings of the learning rate
      validate_every: 125
      fine_tune_episodes: 0 # further episodes, on the validation modes
      filters: 32
      kernel_size: 3
      device: auto          # or cpu, or cuda
      queries_per_mode: 1   # the paper's K2; its K1 is K2 times the number of training modes
      ways: 5               # emitters in a training episode, at most
      as_published: false   # each null below takes our value, or if this is true the paper's
      learning_rate: null   # 0.003; 0.01
      input: null           # envelope; iq
      warm_up_episodes: null  # 50; 0
      dense_rate_share: null  # 0.02; 1: the wide dense layer's share of the learning rate
      averaging_start: null # true; false: that layer starts as averages along the pulse
      keep_best: null       # true; false: keep the weights that validate best
      leak: null            # 0.1; 0: of the relation module's hidden units
      prior_bias: null      # true; false: its output starts at the share of pairs that match
  fingerprint:
    settings:
      false_rejection: 0.01 # the share of a known emitter's recordings that are called unknown
      name_at: 0.9          # the least probability at which a name is given
      stranger_prior: 0.5   # the chance that a recording is of no enrolled emitter
      pulses_per_recording: 256
      recordings_per_emitter: 64
  fingerprint_few_shot:     # on the relation net's terms: one cell's data, and `shots` pulses to enrol
    class: fingerprint
    trains: per_cell
    evaluation: {episodic: true, episodes: 10}   # 100 would ask about every test pulse
  # mine: {class: "models/mine.py:Mine", settings: {}}   # your own: see docs/own-method.md

evaluation:
  episodes: 1000
  shots: 6                  # support pulses, and queries, of each emitter in a test episode
  episodic: null            # true: enrol anew from each episode's shots; null: as the method asks

fusion:                     # the fusion paper's section V; null leaves this half out
  seed: 2016
  runs: 100                 # of the paper's ship
  population: 10000         # ships drawn from all classes, each run once
  steps: 100
  step_s: 1                 # this and the next three are not in the paper
  range_m: 15000
  range_noise_m: 15
  bearing_noise_deg: 0.2
  length_noise_m: 5
  classes:                  # Table III: mean and standard deviation, and a Rayleigh scale
    class 1: {speed_m_s: [5, 3], amplitude: 4, length_m: [15, 2]}
    class 2: {speed_m_s: [15, 3], amplitude: 2, length_m: [10, 2]}
    class 3: {speed_m_s: [30, 3], amplitude: 0.5, length_m: [5, 2]}
  true_class: class 3       # this and the rest are the paper's ship
  speed_m_s: 28
  course_deg: 45
  length_m: 5

# The rest is for `snakemake studies`. Each seed draws what is reported: develop on another.

studies: false              # true: `snakemake all` and `dvc repro` run the studies too

emitter_studies:            # on the field simulator; recordings count for each emitter in each mode
  seed: 0
  emitters: 30              # in each population, which has as many strangers
  pulses: 16                # in each recording, and so in each decision
  enrolment_recordings: 3
  test_recordings: 8        # for field_30; transfer, magnetrons and pooling take half
  sweep_recordings: 1       # for each point of the other studies
  false_rejection: 0.05     # asked of the stranger threshold
  snrs_db: [-5, 0, 5, 10, 15, 20, 25, 30]
  further_populations: 5
  methods: [fingerprint, relation_net, shrinkage_lda, matched_filter]   # or any listed above
  relation_net: {}          # overrides of its settings in these studies

fusion_studies:             # manoeuvring ships, 90% detection, 50 clutter plots a scan
  seed: 4162
  scenes: 12                # for each setting of a study
  targets: 25
  duration_s: 120
  densities: [10, 25, 50, 100, 200]   # targets, in the density study
  biases_deg: [0, 0.5, 2, 5]          # of bearings, in the registration study
  calibration_scenes: 70
  calibration_targets: 50

joined:                     # from raw pulses to a named ship
  seed: 9001
  scenes: 100
  enrolment_recordings: 3   # of each radar in each enrolment mode
  enrolment_pulses: 16
  relation_net: {}

# Dark ships and false identities, with no labels; null leaves it out. Each coast takes about five
# minutes of CPU. One more has real traffic, if PULSEPRINT_DATA has ais/solent.csv.
watch: {seed: 1700, coasts: 3, ships: 40, days: 3}

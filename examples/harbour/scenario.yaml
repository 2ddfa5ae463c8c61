# Two sister ferries, a tug and a launch, all simulated: pulseprint fuse scenario.yaml -o out
classes:
  tug:
    speed: {normal: [5, 3]}
    length: {normal: [15, 2]}
    amplitude: {rayleigh: 4}
    category: neutral
  ferry:
    speed: {normal: [15, 3]}
    length: {normal: [10, 2]}
    amplitude: {rayleigh: 2}
    category: neutral
    platforms: {Aurora: [nav-1], Borealis: [nav-2, nav-3]}
  launch:
    speed: {normal: [30, 3]}
    length: {normal: [5, 2]}
    amplitude: {rayleigh: 0.5}
    category: suspect

sensors:
  radar: {reports: radar.csv, position: [0, 0], noise: {range: 15, bearing_deg: 0.2}}
  # Signal level and attributes, as numbers.
  esm: {reports: esm.csv, position: [1500, -800], noise: {bearing_deg: 1, length: 5}}
  # Each emitter's likelihood, as `pulseprint identify` gives it.
  captures: {reports: captures.csv, position: [-2500, 0], noise: {bearing_deg: 1}}
  # An operator's words and declarations.
  lookout: {reports: lookout.csv, position: [0, 0], noise: {bearing_deg: 3}, reliability: 0.8}

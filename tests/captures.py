"""Tiny raw recordings of two emitters that differ in rise time."""

import numpy as np


def write_captures(folder, takes=3, names=("a", "b"), seed=0):
    """Twelve pulses a recording. Take 0 is in the mode `search`. Returns the manifest's path."""
    rng, time = np.random.default_rng(seed), np.arange(12 * 600) % 600
    rows = ["path,emitter,mode,sample_rate"]
    for stem, name, rise in zip("ab", names, (2, 14), strict=True):
        for take in range(takes):
            envelope = np.interp(time, [200, 200 + rise, 300, 304], [0, 1, 1, 0])
            noise = rng.normal(0, 0.02, (len(time), 2)) @ [1, 1j]
            samples = envelope * np.exp(0.3j * np.arange(len(time))) + noise
            samples.astype(np.complex64).tofile(folder / f"{stem}{take}.cf32")
            cell = '"{}"'.format(name.replace('"', '""'))
            rows.append(f"{stem}{take}.cf32,{cell},{'track' if take else 'search'},1e6")
    (folder / "manifest.csv").write_text("\n".join(rows) + "\n")
    return folder / "manifest.csv"

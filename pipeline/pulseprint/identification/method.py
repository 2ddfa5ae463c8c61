"""What every identification method provides, ours or a user's."""

from typing import Any, Protocol

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.pulses.batch import Labels, Pulses

Model = dict[str, Array]
"""What training leaves: named arrays, so that it is stored without pickles."""


class Method(Protocol):
    """A class built from its `settings` in params.yaml, given as keyword arguments.

    Three members are optional:

    - `features(pulses) -> array`, a row a pulse, needs no model. With `features: true` in
      the method's entry the workflow caches it, and hands it back as `pulses.features`, in place
      of the samples.
    - `episodic = True` asks for a new library in each test episode, enrolled from that episode's
      few support pulses. Other methods enrol once, from all training and validation pulses.
    - `score_episodes(model, heard, supports, pulses, queries)` answers all those episodes at once.
      `supports`, of shape (episodes, emitters, shots), indexes `heard`, and `queries`, of shape
      (episodes, n), indexes `pulses`. It returns scores of shape (episodes, n, emitters).
    """

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        """Fit to training pulses. Those marked `labels.validation` are for model choice."""

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Any:
        """Return a library of the emitters in `labels`: any object that `score` understands."""

    def score(self, library: Any, pulses: Pulses) -> FloatArray:
        """Shape (pulses, emitters), columns in the order of `labels.names`. Higher is likelier."""

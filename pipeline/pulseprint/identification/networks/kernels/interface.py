"""What each set of kernels provides. Maps have shape (pulses, length, channels)."""

from typing import NamedTuple, Protocol

from torch import Tensor

FILTERS = 32
RELATION_UNITS = 8  # in the relation module's hidden layer
MOMENTUM, EPSILON = 0.1, 1e-5  # of batch norm


class Norm(NamedTuple):
    gain: Tensor
    bias: Tensor
    running_mean: Tensor
    running_var: Tensor


class Folded(NamedTuple):
    """A trained block, with its batch norm folded into the convolution."""

    weight: Tensor
    shift: Tensor
    pooled: bool = False
    rectified: bool = True


class Training(Protocol):
    """`convolve` and `add_pairs` give maps, and with them the `sums` that `activate` takes."""

    def convolve(self, maps: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        """A width-3 convolution that keeps the length."""

    def convolve_back(
        self, maps: Tensor, weight: Tensor, gradient: Tensor
    ) -> tuple[Tensor | None, Tensor]:
        """The gradients of the maps, unless they are the network's input, and of the weight."""

    def add_pairs(self, classes: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Each query's maps plus each class's, with the classes counted fastest."""

    def add_pairs_back(self, gradient: Tensor) -> tuple[Tensor, Tensor]:
        """The gradients of the classes and the queries, from (queries, classes, length, ...)."""

    def activate(
        self, maps: Tensor, sums: Tensor, norm: Norm, pooled: bool
    ) -> tuple[Tensor, Tensor]:
        """Batch norm, ReLU and perhaps max-pooling by two. Updates the running statistics.

        The second result is for `activate_back` alone.
        """

    def activate_back(
        self, maps: Tensor, terms: Tensor, pooled: bool, gradient: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The gradients of the maps, the gain and the bias."""


class Inference(Protocol):
    def extract(self, windows: Tensor, blocks: list[Folded]) -> Tensor:
        """The blocks in turn."""

    def relate(
        self,
        known: Tensor,
        supports: Tensor,
        asked: Tensor,
        queries: Tensor,
        block: Folded,
        dense: Tensor,
    ) -> Tensor:
        """Shape (episodes, queries, ways, units): `dense` times each pair's last maps.

        A pair is a query's half from `asked` plus the mean of a class's halves from `known`,
        rectified, pooled and passed through `block`. `supports` is (episodes, ways, shots) and
        `queries` is (episodes, queries), both of indices.
        """

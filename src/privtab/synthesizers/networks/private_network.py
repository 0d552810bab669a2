"""What the synthesizers that train by DP-SGD share."""

from dataclasses import dataclass

from privtab.common.errors import PrivtabError, require_positive
from privtab.data.reader.rows import Heading
from privtab.privacy.accounting import Gaussian
from privtab.privacy.curator import Curator
from privtab.synthesizers.private import PrivateSynthesizer

# On a table that is small for its budget, longer or faster training only fits the noise.
_SMALL_STEPS, _SMALL_LEARNING_RATE = 200, 0.01


@dataclass(kw_only=True)
class PrivateNetwork(PrivateSynthesizer):
    steps: int
    batch_size: int
    learning_rate: float
    width: int
    clip: float
    histogram_share: float = 0.15
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        names = ("steps", "batch_size", "learning_rate", "width", "clip")
        require_positive(**{name: getattr(self, name) for name in names})
        if not 0 < self.histogram_share < 1:
            raise PrivtabError(f"histogram_share must be in (0, 1), not {self.histogram_share}.")

    def _plan_training(self, curator: Curator, heading: Heading) -> tuple[Gaussian, float]:
        """Learn the columns, and pay for the training. Returns it, with its learning rate."""
        _, small = self._learn_columns(curator, heading, self.histogram_share)
        steps = min(self.steps, _SMALL_STEPS) if small else self.steps
        training = curator.pay_for_training(min(1.0, self.batch_size / self._rows), steps)
        return training, min(self.learning_rate, _SMALL_LEARNING_RATE if small else float("inf"))

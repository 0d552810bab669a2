"""The one holder of private rows. It draws all noise, and charges what that noise costs.

Other code sends it a *query*, a function of the rows, and gets only a noisy answer back. A query
must have sensitivity 1: adding or removing one row changes one of its counts, by one.

Under a cap, the unit is a person with up to K rows, who changes the counts by K in all. The curator
alone allows for that: every scale, threshold and charge here is for one unit.

Without a seed, the whole budget is entered in the journal before the first noise is drawn.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from privtab.common.compiled import in_threads
from privtab.common.holding import Holding
from privtab.data.reader.people import Cap
from privtab.privacy import journal
from privtab.privacy.account import Account
from privtab.privacy.accounting import Gaussian, noise_for_rho, training_rho
from privtab.privacy.discrete import discrete_gaussian, discrete_laplace, require_scale
from privtab.privacy.exponential import exact_choice
from privtab.privacy.ledger import BudgetLedger, Charge
from privtab.privacy.ledger_unit import with_unit
from privtab.privacy.randomness import Randomness
from privtab.privacy.totals import spent_by

if TYPE_CHECKING:
    from torch import Tensor, nn

    from privtab.privacy.coins import Coins

Rows = TypeVar("Rows")
Key = TypeVar("Key", bound=Hashable)
Array = NDArray[Any]
TRAINING_STREAM = 1  # of a seed; the counts use stream 0
_MARGIN = 1 - 1e-12  # outweighs the rounding of shares that should add up to one
_DRAWS_AT_ONCE = 1 << 18  # enough to keep a thread busy, and few enough for its cache


class Curator(Generic[Rows]):
    """Counts get discrete Gaussian noise, or discrete Laplace noise if `delta` is None.

    `open_votes` is the most calls of `common` that will be made. They share half of `delta`.
    `cap` is one that the rows obey, and `people` says whose each row is, which training needs.
    `invariant` is what the release keeps exact. Rows that are released have a `holding`.
    """

    def __init__(
        self,
        rows: Rows,
        epsilon: float,
        delta: float | None,
        *,
        seed: int | None,
        open_votes: int = 0,
        cap: Cap | None = None,
        people: NDArray[np.intp] | None = None,
        invariant: str | None = None,
    ) -> None:
        threshold_delta = delta / 2 if delta and open_votes else 0.0
        self.account = Account(epsilon, delta, threshold_delta)
        self.gaussian = delta is not None
        self._rows, self._seed, self._randomness = rows, seed, Randomness(seed, 0)
        self._votes_left, self._delta_of_vote = open_votes, threshold_delta / max(open_votes, 1)
        self._training: Gaussian | None = None
        self._cap, self._people, self._rows_each = cap, people, cap.max_rows if cap else 1
        self._holding: Holding = getattr(rows, "holding", None) or Holding(())
        self._whole, self._invariant = Charge("all", "", epsilon, delta or 0.0), invariant
        self._is_due = seed is None
        self._entry: str | None = None

    def scale(self, cost: float) -> float:
        """The scale of the noise that `cost` buys for one query."""
        cost *= _MARGIN
        for_a_row = math.inf if not cost else (2 * cost) ** -0.5 if self.gaussian else 1 / cost
        return self._rows_each * float(for_a_row)

    def threshold(self, scale: float) -> int:
        """The noisy count that some value of one unit alone reaches only with a vote's delta.

        A discrete Gaussian reaches m no more often than a continuous one reaches m - 1 (Canonne,
        Kamath and Steinke, 2020), and the rows themselves add to it. A value that k of a person's
        K rows hold gets k/K of the delta, which covers every way to share the rows between values.
        """
        held = np.arange(1, self._rows_each + 1)
        chances = self._delta_of_vote * held / self._rows_each
        return math.ceil(float((held + 1 - scale * ndtri(chances)).max()))

    def count(self, purpose: str, query: Callable[[Rows], Any], scale: float) -> Array:
        """Noisy counts over a public list, which `query` returns as an array."""
        require_scale(scale)
        self._charge(purpose, self._named(scale), self._cost(scale))
        return self._noised(np.asarray(query(self._rows)), scale, self._randomness)

    def common(
        self, purpose: str, query: Callable[[Rows], Mapping[Key, int]], scale: float
    ) -> Counter[Key]:
        """The values that many rows hold, with noisy counts, where no public list exists."""
        if self._votes_left < 1:
            raise RuntimeError(f"{purpose} would overspend delta.")
        self._votes_left -= 1
        least = self.threshold(scale)
        mechanism = f"{self._named(scale)}, with a threshold of {least:,} rows"
        self._charge(purpose, mechanism, self._cost(scale))
        self.account.thresholds.setdefault(purpose, least)
        exact = {key: count for key, count in query(self._rows).items() if count}
        noisy = self._noised(np.fromiter(exact.values(), np.int64), scale, self._randomness)
        kept = [(key, n) for key, n in zip(exact, noisy.tolist(), strict=True) if n >= least]
        # Sorted, because the order in which values first appear is private.
        return Counter(dict(sorted(kept, key=lambda pair: repr(pair[0]))))

    def count_groups(
        self, purpose: str, query: Callable[[Rows], Array], scales: Array, stream: tuple[int, int]
    ) -> Array:
        """A row of counts for each group of `account.subdivide`, at a scale for each group.

        A row is in one group, and pays for that group alone. An infinite scale gives zeros.

        Each group is charged as if it held all K rows of a person. Rows that are spread over groups
        cost at most the mean of those charges, since k rows in a group cost k/K of its charge or
        less. So over all levels, no person pays more than the dearest line of groups.
        """
        exact = query(self._rows)
        noisy, measured = np.zeros(exact.shape, np.int32), np.isfinite(scales)
        if measured.any():
            require_scale(scales[measured].max())
            self._charge(purpose, self._named(scales[measured].max()), self._cost(scales))

        def fill(scale: float, groups: Array) -> None:
            randomness = Randomness(self._seed, *stream, int(groups[0]))
            noisy[groups] = self._noised(exact[groups], scale, randomness)

        step = max(1, _DRAWS_AT_ONCE // exact.shape[1])
        for scale in np.unique(scales[measured]).tolist():
            groups = np.flatnonzero(scales == scale)
            in_threads(partial(fill, scale), np.split(groups, range(step, len(groups), step)))
        return noisy

    def choose(
        self, purpose: str, query: Callable[[Rows], Any], rho: float, *, sensitivity: int = 1
    ) -> int:
        """The place of a high score, among whole numbers that one row moves by `sensitivity`.

        The exponential mechanism at epsilon costs epsilon² / 8 (Cesar and Rogers, 2021).
        """
        if not self.gaussian:
            raise RuntimeError("A choice is charged in rho, which a pure budget does not hold.")
        scores, cost = np.asarray(query(self._rows)), rho * _MARGIN
        if scores.dtype.kind not in "iu" or not isinstance(sensitivity, int) or sensitivity < 1:
            raise TypeError(f"{purpose} needs whole scores, and a whole sensitivity above 0.")
        epsilon = Fraction(math.isqrt(math.floor(8 * Fraction(cost) * 4**64)), 2**64)  # not above
        self._charge(purpose, f"exponential, epsilon {float(epsilon):.3g}", cost)
        return exact_choice(scores, epsilon / (2 * sensitivity * self._rows_each), self._randomness)

    def pay_for_training(self, sample_rate: float, steps: int) -> Gaussian:
        """Spend all that is left on DP-SGD, and return the noise that it buys."""
        order = self.account.order
        noise = noise_for_rho(self.account.left, order, sample_rate, steps)
        self._training = Gaussian(noise, sample_rate, steps)
        mechanism = f"DP-SGD, {steps} steps, rate {sample_rate:.3g}, noise {noise:.3g}"
        self._charge("training", mechanism, training_rho(self._training, order))
        return self._training

    def resume_training(self, paid: Gaussian) -> None:
        """Continue the training that a checkpoint's ledger has paid for. Nothing else is sold."""
        self.account.charge("earlier fit", "checkpoint", self.account.left)
        self._training = paid

    def gradients(
        self,
        network: "nn.Module",
        query: Callable[[Rows], Array],
        losses: "Callable[[Tensor, Coins], Tensor]",
        clip: float,
    ) -> Callable[[int], None]:
        """A function that sets the network's noisy gradients for each paid step, once.

        `query` encodes each row on its own, and `losses` gives a loss for each encoded row. A
        person's rows join a batch together, and add up to K clipped gradients.
        """
        import torch

        from privtab.privacy.coins import Coins
        from privtab.privacy.dpsgd import DPSGD

        if self._training is None:
            raise RuntimeError("The training has not been paid for.")
        if self._cap and self._people is None:
            raise RuntimeError("Training under a cap must know whose each row is.")
        (noise, rate, steps), self._training = self._training, None
        noise *= self._rows_each
        dpsgd = DPSGD(network, clip=clip, noise_multiplier=noise, sample_rate=rate)
        examples = torch.from_numpy(query(self._rows)).to(next(network.parameters()).device)
        unused = set(range(steps))

        def set_gradients(step: int) -> None:
            if step not in unused:
                raise RuntimeError(f"Step {step} would overspend the budget.")
            unused.remove(step)
            # A stream for each step, so that a resumed experiment equals an unbroken one.
            randomness = Randomness(self._seed, TRAINING_STREAM, step)
            coins = Coins.of(randomness, examples.device)
            dpsgd.step(
                lambda batch: losses(examples[batch], coins),
                len(examples),
                randomness,
                people=self._people,
            )

        return set_gradients

    def ledger(self, outside: Sequence[str]) -> BudgetLedger:
        """What was charged, with the statements of what was taken as public."""
        ledger = replace(self._ledger_of(self.account.charges(), outside), id=self._entry)
        if self._entry:
            journal.finish(spent_by(ledger))
        return ledger

    def _ledger_of(self, charges: tuple[Charge, ...], outside: Sequence[str]) -> BudgetLedger:
        ledger = BudgetLedger(charges, tuple(outside), self._seed is not None)
        return with_unit(ledger, self._cap, self._holding, self._invariant)

    def _charge(self, purpose: str, mechanism: str, cost: Any) -> None:
        """Entering at the first charge leaves out a request that is refused, and a resumed fit."""
        if self._is_due:
            whole = self._ledger_of((self._whole,), ())
            self._entry, self._is_due = journal.enter(self._holding, spent_by(whole)), False
        self.account.charge(purpose, mechanism, cost)

    def _noised(self, exact: Array, scale: float, randomness: Randomness) -> Array:
        draw = discrete_gaussian if self.gaussian else discrete_laplace
        return exact + draw(scale, exact.size, randomness).reshape(exact.shape)

    def _cost(self, scale: Any) -> Any:
        scale = scale / self._rows_each
        return 0.5 / scale**2 if self.gaussian else 1 / scale

    def _named(self, scale: float) -> str:
        name = "discrete Gaussian, sigma" if self.gaussian else "discrete Laplace, scale"
        return f"{name} {scale:.4g}"

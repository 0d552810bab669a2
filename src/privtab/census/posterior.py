"""What a count probably is, given what was expected of it and what was measured."""

import math

from privtab.census.table import Array
from privtab.common.compiled import compiled

_NEGLIGIBLE = 1e-3  # of the greatest weight; the tails beyond it hardly move the mean
_WIDEST_SUM = 60.0**2  # past this variance, summing over whole numbers costs more than it gains
# Smaller noise is as good as none for whole numbers, and its exponentials would overflow.
_LEAST_SCALE, _LEAST_NORMAL_VARIANCE = 0.04, 0.02
# Beyond these the weights overflow, so the linear estimate is used.
_STEEPEST_SLOPE, _GREATEST_WEIGHT = 100, 1e250
_LEAST_VARIANCE = 1e-6  # the projection needs every variance above 0


@compiled
def update_counts(
    means: Array,
    variances: Array,
    laplace: Array,
    laplace_scales: Array,
    normal: Array,
    normal_variances: Array,
) -> None:
    """Replace each prior mean and variance by those of the posterior.

    The prior is negative binomial. A count may have one measurement with discrete Laplace noise
    and one with normal noise; an infinite scale or variance, given per row, means that it has none.
    Laplace's sharp peak holds up to twice the information that its variance suggests, so the
    posterior is summed over whole numbers, outward from the linear estimate.
    """
    for area in range(len(means)):
        scale = max(laplace_scales[area], _LEAST_SCALE)
        fade = math.exp(-1 / scale)
        laplace_precision = (1 - fade) ** 2 / (2 * fade)
        precision = 1 / max(normal_variances[area], _LEAST_NORMAL_VARIANCE)
        narrowing = math.exp(-precision)
        if laplace_precision + precision == 0:
            continue
        for cell in range(means.shape[1]):
            mean, variance = means[area, cell], variances[area, cell]
            seen, centre = laplace[area, cell], normal[area, cell]
            linear_variance = 1 / (1 / variance + laplace_precision + precision)
            linear = mean / variance + seen * laplace_precision + centre * precision
            linear *= linear_variance
            start = max(0, int(linear + 0.5))
            slope = (centre - start) * precision
            if linear_variance > _WIDEST_SUM or abs(slope) > _STEEPEST_SLOPE:
                means[area, cell], variances[area, cell] = linear, linear_variance
                continue
            # The prior's mass at k + 1 is its mass at k times (growth × k + base) / (k + 1).
            growth, base = 1 - mean / variance, mean * mean / variance
            tilt = math.exp(slope - precision / 2) if precision else 1.0
            mass, first, second, peak = 1.0, 0.0, 0.0, 1.0
            weight, factor, count = 1.0, tilt, start
            while _NEGLIGIBLE * peak < weight < _GREATEST_WEIGHT:
                step = (growth * count + base) / (count + 1) * factor
                weight *= step * (1 / fade if count < seen else fade)
                count += 1
                factor *= narrowing
                mass, first = mass + weight, first + weight * (count - start)
                second, peak = second + weight * (count - start) ** 2, max(peak, weight)
            weight, factor, count = 1.0, narrowing / tilt, start
            while count > 0 and _NEGLIGIBLE * peak < weight < _GREATEST_WEIGHT:
                count -= 1
                step = (count + 1) / (growth * count + base) * factor
                weight *= step * (fade if count < seen else 1 / fade)
                factor *= narrowing
                mass, first = mass + weight, first + weight * (count - start)
                second, peak = second + weight * (count - start) ** 2, max(peak, weight)
            shift = first / mass
            if not math.isfinite(second):
                means[area, cell], variances[area, cell] = linear, linear_variance
                continue
            means[area, cell] = start + shift
            variances[area, cell] = max(second / mass - shift * shift, _LEAST_VARIANCE)

"""The report's measures beside SDMetrics and SynthEval: equal values, and the time of each."""

import numpy as np
from _timing import median_seconds
from scipy.stats import percentileofscore
from sdmetrics.single_column import KSComplement, TVComplement
from sdmetrics.single_table import NewRowSynthesis
from sdmetrics.single_table.privacy.dcr_utils import calculate_dcr
from syntheval.metrics.privacy.metric_hitting_rate import HittingRate
from syntheval.metrics.utility.metric_kolmogorov_smirnov import KolmogorovSmirnovTest
from syntheval.utils.nn_distance import _knn_distance

from privtab.data import load_adult
from privtab.risk.attribution import exact_copies
from privtab.risk.distances import gower_points, nearest_distances
from privtab.utility import marginal_errors
from privtab.utility.coding import CodedTables
from privtab.utility.columns import compare_column

ROWS, QUERIES = 20_000, 500
adult = load_adult()
real, synthetic = adult[:ROWS], adult[QUERIES // 2 :][:ROWS].reset_index(drop=True)
few = real[:QUERIES]
numbers = list(adult.select_dtypes("number"))
categories = [name for name in adult if name not in numbers]
kinds = {"columns": {n: {"sdtype": "numerical" if n in numbers else "categorical"} for n in adult}}
columns = {"cat_cols": categories, "num_cols": numbers, "verbose": False, "plot_figures": False}
# Our distance is on ranks. The peers are given them, outside their time.
few_ranks, ranks = (
    table.assign(**{n: percentileofscore(synthetic[n], table[n], "mean") for n in numbers})
    for table in (few, synthetic)
)
encoded = HittingRate(few_ranks, ranks, **columns)


def closest():
    points, queries = np.hsplit(gower_points(CodedTables(synthetic, few)), [ROWS])
    return nearest_distances(queries, points).mean()


def shapes():
    tables = CodedTables(real[numbers], synthetic)
    distances = [compare_column(tables, name)["ks"] for name in numbers]
    return np.mean([*distances, *marginal_errors(real[categories], synthetic)["tvd"]])


def sdmetrics_shapes():
    peers = {name: KSComplement if name in numbers else TVComplement for name in adult}
    return 1 - np.mean([peer.compute(real[name], synthetic[name]) for name, peer in peers.items()])


MEASURES = {
    "column shapes": {
        "ours": shapes,
        "SDMetrics": sdmetrics_shapes,
        # Its permutation test is cut to one draw, since ours has none.
        "SynthEval": lambda: KolmogorovSmirnovTest(real, synthetic, **columns).evaluate(n_perms=1)[
            "avg stat"
        ],
    },
    "exact copies": {
        "ours": lambda: exact_copies(CodedTables(few, synthetic))["value"],
        "SDMetrics": lambda: (
            1 - NewRowSynthesis.compute(synthetic, few, kinds, numerical_match_tolerance=0)
        ),
        "SynthEval": lambda: HittingRate(few, synthetic, **columns).evaluate(0)["hit rate"],
    },
    "closest record": {
        "ours": closest,
        "SDMetrics": lambda: calculate_dcr(few_ranks, ranks, kinds).mean(),
        "SynthEval": lambda: np.mean(
            _knn_distance(encoded.real_data.copy(), encoded.synt_data.copy(), categories, 1)
        ),
    },
}
print(f"Adult, {ROWS:,} rows; copies and distances for {QUERIES} of them.")
totals = dict.fromkeys(MEASURES["column shapes"], 0.0)
for measure, contenders in MEASURES.items():
    values = {}
    timed = {
        k: lambda k=k, f=f, found=values: found.update({k: f()}) for k, f in contenders.items()
    }
    seconds = median_seconds(timed, rounds=1)
    np.testing.assert_allclose(list(values.values()), values["ours"], atol=2e-4, err_msg=measure)
    totals = {name: total + seconds[name] for name, total in totals.items()}
    ratios = ", ".join(f"{k} {seconds[k] / seconds['ours']:.1f}x" for k in list(seconds)[1:])
    print(f"  {measure}: all give {values['ours']:.4f}; ours {seconds['ours']:.3f} s, {ratios}")
print("  all three:", ", ".join(f"{k} {totals[k] / totals['ours']:.0f}x" for k in list(totals)[1:]))

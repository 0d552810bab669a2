# %% [markdown]
# # Conclusion: which noise should an office choose?
#
# The paper concludes that Japan should not copy the US choice of noise without measuring first. But
# an office cannot simply try both kinds on its confidential records and keep the better one. That
# choice would depend on the records, and no budget would cover it. Can the paper's advice be made
# into a rule that needs no data?
#
# We need the two errors of [the last page](08_discussion.ipynb), and {term}`parallel composition`.
#
# *Covers section 6 of [Ito, Terada, Kato and Matsui](../../book/references.md).*
#
# ```{admonition} You will learn
# :class: tip
# - a rule for choosing the noise from public facts
# - whether the rule holds on real tables
# - how to count the measurements of a whole set of tables
# ```

# %% tags=["parameters"]
real = ["Ehime", "Osaka"]  # real tables, besides generated | Ehime, Osaka, none | quick: ["none"]
seeds = 5  # noise draws | 1..100 | quick: 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.census import Japan, PaperTopDown, RealTable, compare_methods
from privtab.compendium import COLOURS, MainClaim, Page
from privtab.compendium.claims import unpaired
from privtab.privacy import rho_of_epsilon

tables = ["generated", *(name for name in real if name != "none")]
page = Page("census/09_conclusion", globals(), data=f"sex × age tables: {', '.join(tables)}")

# %% [markdown]
# ## The rule
#
# We have already met the calculation, and now give it a name. What is new on this page is its test
# on real tables.
#
# Suppose that each person is counted in $k$ measurements, which share the budget equally. Laplace
# noise then has an {term}`MAE` of $k/\varepsilon$. Gaussian noise has an MAE of
# $\sqrt{k/(\pi\rho)}$, where $\rho$ is the {term}`zCDP` budget that $\varepsilon$ and $\delta$
# allow. The second divided by the first is
#
# $$
# R = \frac{\sqrt{k / (\pi\rho)}}{k / \varepsilon} = \frac{\varepsilon}{\sqrt{\pi \rho k}} .
# $$
#
# The rule is to choose the Gaussian if $R$ is below 1, and Laplace otherwise.
#
# By hand, take $\varepsilon = 1$ and $\delta = 10^{-8}$. The paper's conversion gives
# $\rho = 0.0132$. With four levels, $\pi\rho k = 0.166$, and $R = 1/\sqrt{0.166} = 2.5$. The
# Gaussian would have two and a half times the error, so we choose Laplace. The next cell repeats
# this for the paper's four values of $\delta$.


# %%
def predicted(epsilon, delta, k):
    rho = rho_of_epsilon(epsilon, delta, tight=False)
    return epsilon / np.sqrt(np.pi * rho * k)


for delta in (1e-1, 1e-2, 1e-4, 1e-8):
    ratio = predicted(1, delta, k=4)
    print(f"δ = {delta:<6g} R = {ratio:.2f}: choose {'Gaussian' if ratio < 1 else 'Laplace'}")

# %% [markdown]
# These are the winners that [the experiment](07_results.ipynb) found on the generated Japan.
# Nothing in the rule reads the data. It uses the budget and the list of tables, which are public,
# so the choice costs no privacy.
#
# ## On real tables
#
# The rule describes the noise alone. A published table has also been through the
# {term}`projection`, whose effect depends on the counts. So far we have seen that effect only on
# generated counts. Does the rule also hold on real ones?
#
# We use the published 2020 counts of two prefectures, by sex and age. Ehime is largely rural, and
# Osaka is largely urban. These counts are already public. We treat them as if they were the secret
# truth, add noise, and measure the error. They have three levels below the prefecture:
# municipalities, towns, and subdivisions of towns. So $k = 3$ for them. For comparison we add four
# generated prefectures, for which $k = 4$.
#
# The folded cell runs the top-down method on each table, with budgets of 0.1, 1 and 10, and with
# all five kinds of noise. For each Gaussian run and each Laplace run, it divides the first MAE by
# the second, and averages over the levels. The figure plots that measured ratio against the rule's $R$.

# %% tags=["hide-input"]
deltas, rows = (1e-1, 1e-2, 1e-4, 1e-8), []
for name in tables:
    source = Japan.smallest(4) if name == "generated" else RealTable(name)
    for epsilon in (0.1, 1.0, 10.0):
        methods = {f"{delta}": PaperTopDown(epsilon, delta) for delta in (None, *deltas)}
        errors = page.stored(
            compare_methods, source=source, methods=methods, by=["sex", "age"], seeds=seeds
        )
        mae = errors.pivot(index=["seed", "level"], columns="method", values="MAE")
        for delta in deltas:
            pairs = unpaired(mae[[f"{delta}", "None"]])
            by_seed = (pairs[f"{delta}"] / pairs["None"]).groupby("seed").mean()
            rule = predicted(epsilon, delta, errors["level"].nunique())
            rows += [
                {"table": name, "delta": delta, "rule": rule, "measured": each} for each in by_seed
            ]
found = pd.DataFrame(rows)
page.quote(agreed=f"{((found['rule'] < 1) == (found['measured'] < 1)).mean():.0%}")


for name, own in found.groupby("table", sort=False):
    plt.plot(
        own["rule"],
        own["measured"],
        "o",
        ms=4,
        alpha=0.6,
        color=COLOURS[name],
        label=name if name == "generated" else f"{name} (real)",
    )
plt.axline((1, 1), slope=1, color="#555555", ls=":", label="the rule is exact")
plt.axhline(1, color="#555555", lw=0.8)
plt.axvline(1, color="#555555", lw=0.8)
plt.gca().set(xlabel="Gaussian over Laplace MAE, by the rule", ylabel="Measured, mean over levels")
plt.legend()
page.show(
    "A dot per table, budget, δ and pair of runs. Non-negativity narrows the gap, but seldom changes the winner."
)

# %% [markdown]
# A dot on the dotted line is a perfect prediction. The two thin lines mark a ratio of 1, and cut
# the figure into four parts. In the upper right part, the rule and the measurement both choose
# Laplace. In the lower left part, both choose the Gaussian. A dot in one of the other two parts is
# a wrong choice.
#
# The rule picks the winner in {glue:text}`agreed` of these runs. Its misses are near ties, where
# the choice hardly matters.
#
# Most dots lie below the dotted line, so Gaussian noise is less far behind than the rule says. The
# reason is that the projection removes more from a large noise than from a small one, since no
# count can fall below zero. This brings the two errors closer together, but it seldom changes their
# order.
#
# ## The paper's conclusion
#
# Which of these dots matter for a census? Recall from [the page on δ](02_approximate_dp.ipynb) that
# a mechanism may expose a share $\delta$ of all people, and still meet the definition. Japan has
# over a hundred million people, so $10^{-8}$ is about the largest $\delta$ that its census could
# consider. It is also the smallest that the paper tries, and we judge the conclusion there. A
# smaller $\delta$ would only add to the Gaussian's error. The conclusion needs every ratio to be at
# least 1.

# %% tags=["hide-input"]
strict = found[found["delta"] == 1e-8]
page.main_claim(
    MainClaim(
        name="laplace-wins",
        where="Sections 5 and 6",
        statement="At a δ that is small enough for a census, Gaussian noise under zCDP is no better than Laplace noise.",
        measure="Gaussian MAE over Laplace MAE, at δ = 1e-8",
        ours={name: own["measured"] for name, own in strict.groupby("table", sort=False)},
        at_least=1,
        reasons={
            "reproduced": "This is the paper's conclusion. With only three or four levels, Gaussian noise gains less from composition than so small a δ costs it. Each dot is one budget and pair of runs. The paper prints no values that we could draw.",
            "differs": "Gaussian noise has less error in too many of our runs.",
        },
    )
)

# %% [markdown]
# Every dot is above 1, on the real tables as on the generated one. For one table on three or four
# levels, Laplace noise has less error, and it needs no $\delta$.
#
# ## What can go wrong
#
# The rule counts measurements, not levels. An office seldom publishes one table. If it publishes
# ten separate tables on four levels, and each table counts everybody, then it measures each person
# 40 times. The next cell applies the rule to several numbers of tables, at $\varepsilon = 1$ and
# $\delta = 10^{-8}$.

# %%
for number in (1, 3, 10, 30):
    k = 4 * number
    print(f"tables: {number:2}   k = {k:3}   R = {predicted(1, 1e-8, k):.2f}")

# %% [markdown]
# Between three tables and ten, $R$ falls below 1, and the answer changes. So the paper's result is
# about its experiment, and not about every census of Japan.
#
# The rule has two more limits. It assumes an equal split of the budget. And it says only which
# noise is smaller, not whether either is small enough. A block's cell can be mostly noise under
# both.
#
# ## Summary
#
# - The paper's conclusion holds, on generated and on real tables.
# - The better noise follows from $\varepsilon$, $\delta$ and the number of measurements of each
#   person.
# - The paper asks for more experiments. The next pages [check the generator](10_geography.ipynb),
#   [make a real release](11_release.ipynb), and [cut its error](14_build_estimator.ipynb) with the
#   same budget.

# %% tags=["remove-input"]
missed = found[(found["rule"] < 1) != (found["measured"] < 1)]
page.expect(
    {
        "Its misses are near ties": (missed["measured"] - 1).abs() < 0.2,
        "The paper's conclusion holds": strict["measured"] > 1,
        "and on real tables": len(tables) > 1,
        "Most dots lie below the dotted line": (found["measured"] < found["rule"]).mean() > 0.5,
        "Every dot is above 1": strict["measured"] > 1,
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-conclusion-1
# The US census spent $\rho = 2.56$ on its tables of persons, and reported this as
# $\varepsilon = 17.14$ at $\delta = 10^{-10}$. Apply the rule to these tables, with 60
# measurements.
# ```

# %% [markdown]
# ```{solution-start} census-conclusion-1
# :class: dropdown
# ```
#
# We know $\rho$ itself, so we need no conversion, and use the formula for $R$ directly. For
# contrast, we also try the same budget with four measurements.

# %%
for k in (60, 4):
    print(f"{k} measurements: R = {17.14 / np.sqrt(np.pi * 2.56 * k):.2f}")

# %% [markdown]
# With 60 measurements the rule favours the Gaussian, and with four it would not. So both choices
# are right for their own tables.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-conclusion-2
# Write the rule for the root mean squared error. Does it favour the Gaussian more or less?
# ```

# %% [markdown]
# ```{solution-start} census-conclusion-2
# :class: dropdown
# ```
#
# The Gaussian's RMSE is $\sigma = \sqrt{k/(2\rho)}$, and Laplace's is $\sqrt{2}\,k/\varepsilon$.
# Their ratio is $\varepsilon / (2\sqrt{\rho k})$. That is $R$ multiplied by $\sqrt{\pi}/2$.

# %%
print(f"RMSE ratio = {np.sqrt(np.pi / 2) / np.sqrt(2):.3f} × MAE ratio")

# %% [markdown]
# It favours the Gaussian more, by a constant factor. Laplace noise has more very large draws, and
# squaring gives those more weight.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-conclusion-3
# Not every table counts everybody. A table of pupils and a table of pensioners count different
# people, so nobody pays for both. An office's list of planned tables is called its *programme*.
# Write a function that finds the $k$ of a programme. Each of its tables is a tuple of the first
# age, the last age, and the number of levels. Both ages are included. Return the largest number of
# measurements that any one person is in, and the youngest age at which that happens.
# ```


# %% tags=["stub"]
def most_measurements(programme):
    """The pair (k, age). `programme` is a list such as [(0, 120, 4), (6, 14, 2)]."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_most_measurements(answer):
    for programme, wanted, hint in [
        ([(0, 120, 4)], (4, 0), "Each level of a table is one measurement."),
        (
            [(0, 120, 4), (6, 14, 2), (65, 120, 3)],
            (7, 65),
            "Nobody is both a pupil and a pensioner.",
        ),
        ([(0, 15, 2), (15, 64, 3), (70, 80, 4)], (5, 15), "A table includes its last age."),
        ([(40, 50, 2), (10, 20, 2)], (2, 10), "In a tie, return the youngest age."),
    ]:
        found = tuple(int(each) for each in answer(programme))
        assert found == wanted, f"For {programme} the answer is {wanted}, not {found}. {hint}"


page.check(check_most_measurements, most_measurements)

# %% [markdown]
# ```{solution-start} census-conclusion-3
# :class: dropdown
# ```
#
# We count the measurements of a person of each age. The guarantee must hold for everybody, so the
# largest count decides.


# %%
def most_measurements(programme):
    oldest = max(last for _, last, _ in programme)
    measurements = np.zeros(oldest + 1, int)
    for first, last, levels in programme:
        measurements[first : last + 1] += levels
    return measurements.max(), measurements.argmax()


page.check(check_most_measurements, most_measurements)

# %% [markdown]
# A common mistake is to add up the levels of all tables. That is safe, but it adds more noise than
# is needed, and it can choose the wrong kind.


# %%
def all_added(programme):
    return sum(levels for _, _, levels in programme), most_measurements(programme)[1]


page.check(check_most_measurements, all_added)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()

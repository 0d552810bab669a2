# %% [markdown]
# # Project: build, account for and audit a synthesizer
#
# A clinic wants to publish a synthetic copy of its visits, so that researchers can study who is
# admitted to hospital. Its board has agreed to a budget, on two conditions. Every step that reads a
# patient's row must be paid for. And the program must be attacked before it is used.
#
# You will write the whole program, and then its auditor. Allow about four hours. You need [private
# categories](17_build_domain.ipynb), [the private pipeline](11_end_to_end.ipynb), [drawing rows
# from a tree](19_build_mst.ipynb) and [audits](14_attacks.ipynb). Each task has its own check,
# which works even if you have not finished the others. The marking guide is at the end.
#
# ```{admonition} You will learn
# :class: tip
# - to turn one (ε, δ) into the noise and the threshold of every step
# - to write a small synthesizer that is private from end to end
# - to audit a whole pipeline, and to say what the audit does and does not show
# ```

# %% tags=["parameters"]
epsilon = 1.0  # the whole budget | 0.1..3
delta = 1e-6  # the δ of the guarantee | 1e-12..0.0001
trials = 200  # runs on each table in an audit | 20..100000 | quick: 40

# %%
from collections import Counter

import numpy as np
import pandas as pd
from scipy.stats import beta, norm

from privtab.compendium import Page
from privtab.privacy import epsilon_of_rho, rho_of_epsilon

page = Page("diffusion/20_project", globals(), data="a generated table of visits to a clinic")

# %% [markdown]
# ## The data
#
# The table is invented. Each patient has one row, with three columns. The clinic's form fixes the
# possible values of `age` and `admitted`, so those two lists are a public {term}`schema`. But
# doctors type the `diagnosis` freely, so no public list of diagnoses exists. The number of rows is
# private too.

# %%
PUBLIC = {"age": ["18-39", "40-64", "65+"], "admitted": ["no", "yes"]}
OTHER = "(other)"


# %% tags=["hide-input"]
def invent_visits(rng):
    kinds = {  # patients, chances of the three ages, chance of admission below 65
        "asthma": (1500, [0.6, 0.3, 0.1], 0.1),
        "diabetes": (1800, [0.1, 0.5, 0.4], 0.15),
        "fracture": (1200, [0.4, 0.2, 0.4], 0.3),
        "pneumonia": (900, [0.1, 0.3, 0.6], 0.5),
        "stroke": (500, [0.05, 0.25, 0.7], 0.7),
        "gout": (85, [0.1, 0.5, 0.4], 0.05),
        "malaria": (14, [0.6, 0.3, 0.1], 0.6),
        "leprosy": (1, [0.3, 0.4, 0.3], 0.5),
    }
    parts = []
    for name, (patients, ages, risk) in kinds.items():
        age = rng.choice(PUBLIC["age"], patients, p=ages)
        admitted = np.where(rng.random(patients) < risk + 0.2 * (age == "65+"), "yes", "no")
        parts.append(pd.DataFrame({"diagnosis": name, "age": age, "admitted": admitted}))
    return pd.concat(parts).sample(frac=1, random_state=0).reset_index(drop=True)


visits = invent_visits(np.random.default_rng(0))
pd.crosstab(visits["diagnosis"], visits["admitted"], margins=True)

# %% [markdown]
# The output counts the patients by diagnosis and admission. One patient has a diagnosis that nobody
# else has. If that word appears in the release, she is exposed.
#
# ## The design
#
# The program makes three queries. The first finds the {term}`common values <common value>` of the
# diagnosis. The other two measure its {term}`cross-table` with each public column. Those two tables
# form a small tree, from which we draw rows.

# %% tags=["hide-input"]
page.diagram(
    {
        "plan": (0, 0, "Task 1\nPlan the noise", "grey"),
        "rows": (1, -1.1, "The private visits", "orange"),
        "measure": (1, 0, "Task 2\nMeasure", "blue"),
        "generate": (2, 0, "Task 3\nGenerate rows", "green"),
        "attack": (1, 1.2, "Task 4\nAttack the tables", "grey"),
        "bound": (2, 1.2, "Task 5\nBound ε from below", "grey"),
    },
    [
        ("plan", "measure"),
        ("rows", "measure"),
        ("measure", "generate"),
        ("measure", "attack"),
        ("attack", "bound"),
    ],
    "The five tasks. Of the three that make the release, only task 2 reads the private rows.",
)

# %% [markdown]
# Every function that needs randomness takes a generator `rng`. Seeds make this page an
# {term}`experiment`. A real release would need secret noise, drawn exactly, as the library's is.
#
# ## Task 1: account for the budget
#
# ```{exercise}
# :label: diffusion-project-1
# Keep half of δ for the {term}`threshold`. Convert ε and the other half into $\rho$, with
# `rho_of_epsilon`. Divide $\rho$ between the three queries, in proportion to `weights`, which
# need not add up to 1. Return the three standard deviations of the Gaussian noise, and the
# threshold for the first query.
# ```


# %% tags=["stub"]
def plan(epsilon, delta, weights):
    """The pair (a list of three sigmas, the threshold)."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_plan(answer):
    for budget, chance, weights in [(1.0, 1e-6, [1, 1, 1]), (0.3, 1e-8, [1, 2, 5])]:
        sigmas, tau = answer(budget, chance, weights)
        assert len(sigmas) == 3, "Return one sigma for each of the three queries."
        costs = 0.5 / np.array(sigmas, float) ** 2
        spent = epsilon_of_rho(costs.sum(), chance / 2)
        assert abs(spent / budget - 1) < 0.002, (
            f"With half of delta, your noise spends epsilon = {spent:.3f}, and not {budget}."
        )
        assert np.allclose(costs / costs.sum(), np.array(weights) / sum(weights)), (
            "The costs in rho must be in proportion to the weights."
        )
        exposed = norm.sf(tau, 1, sigmas[0])
        assert abs(exposed / (chance / 2) - 1) < 0.01, (
            f"A value that one person holds passes with chance {exposed:.1e}, not {chance / 2:.1e}."
        )


page.check(check_plan, plan)

# %% [markdown]
# ```{solution-start} diffusion-project-1
# :class: dropdown
# ```
#
# Each query is one table of counts, so its {term}`sensitivity` is 1, and its part of $\rho$ buys
# $\sigma = \sqrt{1 / (2 \rho_i)}$.


# %%
def plan(epsilon, delta, weights):
    rho = rho_of_epsilon(epsilon, delta / 2)
    sigmas = []
    for weight in weights:
        part = rho * weight / sum(weights)
        sigmas.append(np.sqrt(1 / (2 * part)))
    return sigmas, 1 + sigmas[0] * norm.isf(delta / 2)


page.check(check_plan, plan)

# %% [markdown]
# A common mistake is to spend all of δ twice: once in the conversion, and once on the threshold.


# %%
def with_delta_twice(epsilon, delta, weights):
    return plan(epsilon, 2 * delta, weights)


page.check(check_plan, with_delta_twice)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 2: measure
#
# ```{exercise}
# :label: diffusion-project-2
# First find the diagnoses whose noisy count reaches `tau`, with the noise `sigmas[0]`. Replace
# every other diagnosis by `OTHER`. Then measure the cross-table of diagnosis and age with the noise
# `sigmas[1]`, and that of diagnosis and admission with `sigmas[2]`.
#
# Each table's lines are the common diagnoses in alphabetical order, and then `OTHER`. Its columns
# are the list in `PUBLIC`. Do not round or repair the noisy counts. The audit will call this
# function thousands of times, so count with `Counter`, which is much faster than `pd.crosstab` on
# small tables.
# ```


# %% tags=["stub"]
def measure(table, sigmas, tau, rng):
    """A dict with the keys "age" and "admitted", each holding a DataFrame of noisy counts."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_measure(answer):
    coins = np.random.default_rng(1)
    rows = [("gout", "65+", "no")] * 30 + [("flu", "18-39", "no")] * 10
    small = pd.DataFrame([*rows, ("rare", "65+", "no")], columns=["diagnosis", "age", "admitted"])
    exact = answer(small, [1e-9] * 3, 5, coins)
    for name, counts in {
        "age": [[10, 0, 0], [0, 0, 30], [0, 0, 1]],
        "admitted": [[10, 0], [30, 0], [1, 0]],
    }.items():
        assert list(exact[name].index) == ["flu", "gout", OTHER], (
            "The lines must be the common diagnoses in alphabetical order, and then OTHER."
        )
        assert list(exact[name].columns) == PUBLIC[name], (
            f"The table of {name} needs every public value, even one that no row holds."
        )
        assert np.allclose(exact[name], counts, atol=0.01), f"The counts by {name} are wrong."
    runs = [answer(small[:-1], [2, 3, 6], 10, coins) for _ in range(300)]
    assert all(OTHER in run["age"].index for run in runs), (
        "OTHER must always have a line. Otherwise its presence shows that somebody is rare."
    )
    passed = np.mean(["flu" in run["age"].index for run in runs])
    assert 0.35 < passed < 0.65, (
        f"A count equal to tau should pass half of the time, but it passed in {passed:.0%} of "
        "the runs. Compare the noisy count with tau, and not the true one."
    )
    for name, empty, sigma in [("age", "40-64", 3), ("admitted", "yes", 6)]:
        noise = np.array([run[name].loc[["gout", OTHER], empty] for run in runs])
        assert abs(noise.std() / sigma - 1) < 0.15, (
            f"Every count by {name}, even a zero, needs noise with sigma {sigma}."
        )
        assert abs(np.corrcoef(noise.T)[0, 1]) < 0.3, "Each count needs its own draw of noise."
        assert abs(np.abs(noise).mean() / noise.std() - 0.8) < 0.04, "The noise must be Gaussian."
        assert (noise % 1 != 0).all(), "Do not round the noisy counts."
    runs = [answer(small, [1e-9, 30, 30], 11, coins) for _ in range(20)]
    assert all(list(run["age"].index) == ["gout", OTHER] for run in runs), (
        "Choose the diagnoses with the noise sigmas[0]."
    )


page.check(check_measure, measure)

# %% [markdown]
# ```{solution-start} diffusion-project-2
# :class: dropdown
# ```
#
# After the first query, the list of lines is a noisy answer that has been paid for. So we may
# treat it as public. We build each table from that list and from `PUBLIC`, and never from the
# combinations that occur in the rows.


# %%
def measure(table, sigmas, tau, rng):
    diagnoses = table["diagnosis"].tolist()
    counts = sorted(Counter(diagnoses).items())
    lines = [name for name, count in counts if count + rng.normal(0, sigmas[0]) >= tau]
    diagnoses = [name if name in lines else OTHER for name in diagnoses]
    lines.append(OTHER)
    tables = {}
    for (column, values), sigma in zip(PUBLIC.items(), sigmas[1:], strict=True):
        pairs = Counter(zip(diagnoses, table[column].tolist(), strict=True))
        noisy = rng.normal(0, sigma, (len(lines), len(values)))
        for (name, value), count in pairs.items():
            noisy[lines.index(name), values.index(value)] += count
        tables[column] = pd.DataFrame(noisy, lines, values)
    return tables


page.check(check_measure, measure)

# %% [markdown]
# A common mistake is to compare the *true* counts with the threshold. One person can then move a
# diagnosis on or off the list with certainty.


# %%
def with_true_counts(table, sigmas, tau, rng):
    return measure(table, [0, *sigmas[1:]], tau, rng)


page.check(check_measure, with_true_counts)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 3: generate
#
# ```{exercise}
# :label: diffusion-project-3
# Draw synthetic rows from the two noisy tables alone. Estimate the number of patients with each
# diagnosis from the tables. Then draw each patient's age given the diagnosis, and admission given
# the diagnosis. Noisy counts may be negative, and the two tables will not agree exactly. Decide
# what to do about both, and say so in your report.
# ```


# %% tags=["stub"]
def generate(tables, rng):
    """A DataFrame with the columns diagnosis, age and admitted."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_generate(answer):
    lines = ["flu", "gout", OTHER]
    tables = {
        "age": pd.DataFrame(
            [[2400.5, 600, -9], [-4, 200, 800], [-3, -1, -2]], lines, PUBLIC["age"]
        ),
        "admitted": pd.DataFrame([[2700, 310.2], [400, 590], [5, -8]], lines, PUBLIC["admitted"]),
    }
    made = answer(tables, np.random.default_rng(1))
    assert set(made.columns) == {"diagnosis", *PUBLIC}, "Return the three columns of the table."
    assert abs(len(made) - 4000) < 200, (
        f"The tables hold about 4,000 rows, but you made {len(made)}."
    )
    flu, gout = (made[made["diagnosis"] == name] for name in lines[:2])
    assert abs(len(flu) / len(made) - 0.75) < 0.03, "About three quarters should have flu."
    assert abs((flu["age"] == "18-39").mean() - 0.8) < 0.04, "Draw the age given the diagnosis."
    assert abs((gout["admitted"] == "yes").mean() - 0.6) < 0.06, (
        "Draw the admission given the diagnosis."
    )
    by_age = (flu["admitted"] == "yes").groupby(flu["age"]).mean()
    assert abs(by_age["18-39"] - by_age["40-64"]) < 0.06, (
        "Within one diagnosis, age and admission must be drawn independently."
    )


page.check(check_generate, generate)

# %% [markdown]
# ```{solution-start} diffusion-project-3
# :class: dropdown
# ```
#
# Each table gives an estimate of a diagnosis's size, and we take the mean of the two. We add up a
# line *before* we repair its negative counts, since the repair would make the sum too large on
# average. All of this is {term}`post-processing`.


# %%
def generate(tables, rng):
    sizes = (tables["age"].sum(axis=1) + tables["admitted"].sum(axis=1)) / 2
    parts = []
    for diagnosis, size in sizes.clip(lower=0).round().astype(int).items():
        part = {"diagnosis": [diagnosis] * size}
        for column, values in PUBLIC.items():
            counts = tables[column].loc[diagnosis].clip(lower=0.01)
            part[column] = rng.choice(values, size, p=counts / counts.sum())
        parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True)


page.check(check_generate, generate)

# %% [markdown]
# A common mistake is to draw each column from its overall shares. That has the same effect as
# shuffling the columns, and it loses the links that we paid for.


# %%
def without_the_links(tables, rng):
    return generate(tables, rng).apply(rng.permutation)


page.check(check_generate, without_the_links)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 4: attack
#
# Now take the attacker's role. The attacker knows every row except one, and wants to learn whether
# one particular person is in the table. We let the attacker see the noisy tables themselves. The
# synthetic rows are made from those tables, so they cannot reveal more.
#
# ```{exercise}
# :label: diffusion-project-4
# Write a score that is higher when the person is present. `others` holds the rows that the attacker
# knows, and `person` is a dict with her three values. If her diagnosis is listed although none of
# the others has it, that is proof, so return a huge score, such as `1e9`, which noise will never
# reach in practice. Otherwise, look at the two counts to which she would add one, and subtract what
# the others add to them.
# ```


# %% tags=["stub"]
def attack(tables, others, person):
    """One finite number. Higher means that `person` was more probably in the table."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_attack(answer):
    rows = [("flu", "65+", "no")] * 20 + [("gout", "65+", "no")] * 2
    others = pd.DataFrame(rows, columns=["diagnosis", "age", "admitted"])

    def score(diagnosis, by_age, by_admission, lines=("flu", OTHER)):
        tables = {
            "age": pd.DataFrame(0.0, list(lines), PUBLIC["age"]),
            "admitted": pd.DataFrame(0.0, list(lines), PUBLIC["admitted"]),
        }
        tables["age"]["65+"], tables["admitted"]["no"] = by_age, by_admission
        return answer(tables, others, {"diagnosis": diagnosis, "age": "65+", "admitted": "no"})

    absent = score("flu", [20, 2], [20, 2])
    assert score("flu", [21, 2], [20, 2]) > absent, "The score must use her count by age."
    assert score("flu", [20, 2], [21, 2]) > absent, "The score must use her count by admission."
    hidden = score("rare", [20, 2], [20, 2])
    assert score("rare", [20, 3], [20, 3]) > hidden, "An unlisted diagnosis is counted in OTHER."
    assert np.isclose(hidden, score("rare", [20, 2, 0], [20, 2, 0], ("flu", "gout", OTHER))), (
        "Subtract what the others add to her counts. That depends on which diagnoses are listed."
    )
    proof = score("rare", [20, -9, 2], [20, -9, 2], ("flu", "rare", OTHER))
    assert score("rare", [20, 500], [20, 500]) < proof < np.inf, (
        "A listed diagnosis that only she can hold is proof, whatever its noisy counts are."
    )
    others.loc[len(others)] = "flu", "18-39", "yes"
    assert np.isclose(score("flu", [20, 2], [20, 2]), absent), (
        "Subtract only the others who share her cell, and not all who share her diagnosis."
    )


page.check(check_attack, attack)

# %% [markdown]
# ```{solution-start} diffusion-project-4
# :class: dropdown
# ```
#
# We find her line, and the known rows that share it. What is left of each count after subtracting
# them is noise, plus 1 if she is present.


# %%
def attack(tables, others, person):
    listed, known = set(tables["age"].index), others["diagnosis"].tolist()
    line = person["diagnosis"] if person["diagnosis"] in listed else OTHER
    if line != OTHER and line not in known:
        return 1e9
    known = [name if name in listed else OTHER for name in known]
    score = 0.0
    for column, table in tables.items():
        pairs = Counter(zip(known, others[column].tolist(), strict=True))
        score += table.at[line, person[column]] - pairs[line, person[column]]
    return score


page.check(check_attack, attack)

# %% [markdown]
# A common mistake is to read only the counts, and to overlook the list of lines. Such an attack is
# weak against the worst fault of all, a published rare value.


# %%
def from_counts_alone(tables, others, person):
    line = person["diagnosis"] if person["diagnosis"] in tables["age"].index else OTHER
    return sum(table.at[line, person[column]] for column, table in tables.items())


page.check(check_attack, from_counts_alone)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 5: from scores to ε
#
# Our program is so fast that we can run it many times on each of two {term}`neighbouring tables`.
# The attacker accuses when the score is above a *cut-off*. (This is the attacker's own choice, and
# has nothing to do with the program's threshold.) That gives a {term}`TPR` on the table with the
# person, and an {term}`FPR` on the table without her. Differential privacy promises that
# $\mathrm{TPR} \le e^\varepsilon \, \mathrm{FPR} + \delta$, and so
#
# $$
# \varepsilon \ge \log \frac{\mathrm{TPR} - \delta}{\mathrm{FPR}}.
# $$
#
# To allow for luck, use [a lower confidence limit](14_attacks.ipynb#an-audit) for the TPR and an
# upper one for the FPR. Both choices make the bound smaller. With $k$ accusations in $n$ runs, the
# lower limit is `beta.ppf(0.025, k, n - k + 1)`, or 0 if $k = 0$. The upper limit is
# `beta.ppf(0.975, k + 1, n - k)`, or 1 if $k = n$. It is one minus the lower limit for the share of
# runs with *no* accusation. Each fails at most 2.5% of the time, so the bound has 95% confidence.
#
# ```{exercise}
# :label: diffusion-project-5
# Write the {term}`audit`. Use the first half of each list of scores to choose the cut-off: try
# several, such as some quantiles of the scores, and keep the one that gives the highest bound. Use
# only the second half to compute the bound, so that the {term}`winner's curse` cannot raise it.
# Return 0 if the scores give no evidence.
# ```


# %% tags=["stub"]
def lower_bound(with_her, without_her, delta):
    """A lower bound on epsilon with 95% confidence, from two arrays of scores of equal length."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_lower_bound(answer):
    coins = np.random.default_rng(1)
    perfect = answer(np.ones(200), np.zeros(200), 0)
    assert abs(perfect - 3.28) < 0.02, (
        f"A perfect attack with 100 runs in each second half should give 3.28, not {perfect:.2f}."
    )
    assert abs(answer(np.ones(200), np.zeros(200), 0.5) - 2.55) < 0.02, (
        "Subtract delta from the TPR."
    )
    assert answer(np.zeros(200), np.zeros(200), 1e-6) == 0, "Equal scores must give 0."
    assert answer(np.repeat([1.0, 3.0], 100), np.repeat([0.0, 2.0], 100), 0) == 0, (
        "Choose the cut-off on the first halves, and do not change it for the second halves."
    )
    found = answer(coins.laplace(1, 1, 4000), coins.laplace(0, 1, 4000), 0)
    assert 0.5 < found < 1.05, (
        f"For a Laplace mechanism with epsilon = 1, the bound should be a little below 1, not {found:.2f}."
    )


page.check(check_lower_bound, lower_bound)

# %% [markdown]
# ```{solution-start} diffusion-project-5
# :class: dropdown
# ```
#
# One helper computes the bound for a given cut-off. We try cut-offs at several quantiles of the
# first half of the scores without her, and keep the best.


# %%
def bound_at(cut_off, with_her, without_her, delta):
    n, caught, accused = len(with_her), np.sum(with_her > cut_off), np.sum(without_her > cut_off)
    tpr = beta.ppf(0.025, caught, n - caught + 1) if caught else 0
    fpr = beta.ppf(0.975, accused + 1, n - accused) if accused < n else 1
    return np.log(max(1, (tpr - delta) / fpr))


def lower_bound(with_her, without_her, delta):
    half = len(with_her) // 2
    cut_offs = np.quantile(without_her[:half], [0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1])
    tried = [bound_at(cut_off, with_her[:half], without_her[:half], delta) for cut_off in cut_offs]
    return bound_at(cut_offs[np.argmax(tried)], with_her[half:], without_her[half:], delta)


page.check(check_lower_bound, lower_bound)

# %% [markdown]
# A common mistake is to choose the cut-off and to test it on the same runs. The bound then tends to
# be too high, and its confidence is no longer 95%.


# %%
def on_the_same_runs(with_her, without_her, delta):
    return max(bound_at(cut_off, with_her, without_her, delta) for cut_off in set(without_her))


page.check(check_lower_bound, on_the_same_runs)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## The report
#
# An audit may use any tables, so we use small invented ones. The next cell gives the rows that the
# attacker knows, and two people to look for. One has a common diagnosis, and the other has a
# diagnosis of her own.

# %%
others = pd.DataFrame({"diagnosis": ["asthma"] * 80, "age": "18-39", "admitted": "no"})
people = {
    "common diagnosis": {"diagnosis": "asthma", "age": "65+", "admitted": "yes"},
    "lone diagnosis": {"diagnosis": "leprosy", "age": "65+", "admitted": "yes"},
}

# %% [markdown]
# ```{exercise}
# :label: diffusion-project-6
# Write a report of about two pages for the board. Support each part with a table from your own
# code.
#
# 1. **The guarantee.** Give the {term}`ledger` of your release: each query, its noise and its
#    cost. Say what is taken as public, and who or what is protected.
# 2. **The usefulness.** Compare the real and the synthetic chance of admission, by diagnosis and by
#    age. Name one question that the release answers well, and one that it answers badly. Would a
#    larger budget help with the second?
# 3. **The audit.** Audit your program for both people. Then audit four faulty versions: with no
#    threshold; with the same seed in every run; with a twentieth of the noise in the cross-tables;
#    and with half of that noise. Which faults are caught, and with which person?
# 4. **The advice.** A board member says, "The audit found nothing, so the program is private."
#    Reply in one paragraph.
# ```
#
# ```{solution-start} diffusion-project-6
# :class: dropdown
# ```
#
# **The guarantee.** We give the three queries equal weights.

# %%
sigmas, tau = plan(epsilon, delta, [1, 1, 1])
queries = ["common diagnoses", "diagnosis by age", "diagnosis by admission"]
costs = [1 / (2 * sigma**2) for sigma in sigmas]
for query, sigma, cost in zip(queries, sigmas, costs, strict=True):
    print(f"{query}: sigma {sigma:.1f}, rho {cost:.4f}")
print(f"threshold: {tau:.1f} rows, which spends delta = {delta / 2:g}")
print(f"in all: epsilon = {epsilon_of_rho(sum(costs), delta / 2):.3f}, delta = {delta:g}")

# %% [markdown]
# The costs add up to the agreed budget. The guarantee hides the adding or removing of one row,
# which here is one patient. The column names, the two lists in `PUBLIC` and the weights are taken
# as public. The size of the synthetic table comes from the noisy counts, so it needs no query of
# its own.
#
# **The usefulness.** We make one release, and compare the chances of admission.

# %%
rng = np.random.default_rng(1)
synthetic = generate(measure(visits, sigmas, tau, rng), rng)


def admission(by):
    rates = {}
    for name, table in {"real": visits, "synthetic": synthetic}.items():
        rates[name] = (table["admitted"] == "yes").groupby(table[by]).mean()
    return pd.DataFrame(rates)


by_diagnosis, by_age = admission("diagnosis"), admission("age")
both = pd.concat({"diagnosis": by_diagnosis, "age": by_age})
both.map("{:.0%}".format, na_action="ignore").fillna("no rows")

# %% [markdown]
# The large diagnoses have nearly the right chances. A small group is less reliable, because the
# same noise falls on smaller counts. The two rarest diagnoses are not named at all. Their patients
# are counted under "(other)", a label that the real table does not have. So few people share it
# that its chance of admission is mostly noise.
#
# The effect of age is too weak in the synthetic table. We never measured age and admission
# together, so the model assumes that they are independent within each diagnosis. A larger budget
# would not help. The cure is to measure a different table, such as the one of all three columns.
#
# **The audit.** Each version of the program is a function of the table. We run it `trials` times on
# each neighbour.


# %%
def scaled(share):
    return [sigmas[0], share * sigmas[1], share * sigmas[2]]


programs = {
    "correct": lambda table: measure(table, sigmas, tau, rng),
    "no threshold": lambda table: measure(table, sigmas, -np.inf, rng),
    "the same seed": lambda table: measure(table, sigmas, tau, np.random.default_rng(0)),
    "a twentieth of the noise": lambda table: measure(table, scaled(0.05), tau, rng),
    "half of the noise": lambda table: measure(table, scaled(0.5), tau, rng),
}


# %%
def audit(program, person):
    scores = []
    for table in (pd.concat([others, pd.DataFrame([person])]), others):
        scores.append(np.array([attack(program(table), others, person) for _ in range(trials)]))
    return lower_bound(*scores, delta)


found = pd.DataFrame(index=list(programs))
for name, person in people.items():
    found[name] = [audit(program, person) for program in programs.values()]
found.map("{:.1f}".format)

# %% [markdown]
# Each entry is a lower bound on ε, with 95% confidence. One that is above the agreed budget is
# strong evidence of a fault. The correct program passes with both people.
#
# The missing threshold is caught only with the lone diagnosis. For a common diagnosis, that program
# really does hide the person. So an audit must try the people whom a fault would hurt most.
#
# The fixed seed is caught with both people, since the attacker's score is then the same in every
# run, and it changes when she is added. A twentieth of the noise is caught too. These bounds are
# near the most that so few runs can show.
#
# Half of the noise is missed. Her two counts each move by 1, while the noise still has a standard
# deviation of several rows. To see that fault, we would need far more runs, or a direct test of the
# noise's size, as in the check of task 2.
#
# **The advice.** The audit gives only a lower bound, for two people and one attack. It passed a
# program that has half of the noise, and so a larger ε than was agreed. The reason to believe the
# guarantee is the argument: only `measure` reads the rows, each of its queries has sensitivity 1,
# and the costs add up to the budget. The audit is evidence that the code has no large fault of the
# kinds that we tried.

# %% tags=["remove-input"]
large = ["asthma", "diabetes", "fracture", "pneumonia", "stroke"]
page.expect(
    {
        "The large diagnoses have nearly the right chances": (
            by_diagnosis["real"] - by_diagnosis["synthetic"]
        )[large].abs()
        < 0.06,
        "The two rarest diagnoses are not named at all": not {"malaria", "leprosy"}
        & set(synthetic["diagnosis"]),
        "The effect of age is too weak": np.ptp(by_age["synthetic"])
        < np.ptp(by_age["real"]) - 0.05,
        "It passed a program that has half of the noise": found.loc["half of the noise"] < epsilon,
        "The correct program passes with both people": found.loc["correct"] <= epsilon,
        "The missing threshold is caught only with the lone diagnosis": (
            found.loc["no threshold"] > epsilon
        )
        == [False, True],
        "The fixed seed is caught with both people": found.loc["the same seed"] > epsilon,
        "A twentieth of the noise is caught too": found.loc["a twentieth of the noise"] > epsilon,
    }
)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Marking guide
#
# A passed check is necessary for full marks, but it is not enough. The marker also reads the code
# for any use of the rows that is not paid for.
#
# | Part | Points | Full marks | Half marks |
# |---|---|---|---|
# | 1. Plan | 10 | The check passes | Right noise, but δ is spent twice |
# | 2. Measure | 20 | The check passes, and no line or column depends on an exact count | Right noise, but one list is read from the rows |
# | 3. Generate | 10 | The check passes, and only the noisy tables are read | Right links, but negative counts cause an error |
# | 4. Attack | 10 | The check passes | Uses the counts or the list, but not both |
# | 5. Bound | 15 | The check passes | Has confidence limits, but chooses and tests on the same runs |
# | Report: guarantee | 10 | Costs add up; names what is public and what is protected | The costs alone |
# | Report: usefulness | 10 | Separates the error of the noise from the error of the model | Tables with no explanation |
# | Report: audit | 10 | All five programs and both people; explains each fault that is missed | Results with no explanation |
# | Report: advice | 5 | Says that an audit can refute a claim but cannot prove it, with evidence | Says so with no evidence |
#
# ## What can go wrong
#
# It is tempting to try several weights on `visits`, and to keep those that give the best release.
# On real patients, that {term}`tuning` would be a use of the rows outside the ledger. The table of
# usefulness in your report also reads the real rows. It is for the board, and must not be published
# with the release.
#
# ## Summary
#
# - A private synthesizer can be short. Its guarantee rests on one function that reads the rows, and
#   on costs that add up.
# - Its errors have two causes: the noise, and what was never measured.
# - An audit needs the right neighbouring tables, and it finds only large faults.

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()

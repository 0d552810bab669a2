# %% [markdown]
# # Project: break a town's statistics, then repair them
#
# The council of Minato, an invented small town, has asked every resident about income and debt. It
# has published the results "in fully anonymised form". You have been hired to check that claim.
# First you will attack the publication. Then you will design a new one that stays within a privacy
# budget, and explain it to the council.
#
# The project takes three to four hours. It uses [linkage](01_linkage.ipynb),
# [reconstruction](../census/03_reconstruction.ipynb), [sensitivity](02_sensitivity.ipynb),
# [the exponential mechanism](03_exponential.ipynb) and [composition](04_composition.ipynb). There
# are four programming tasks, each with a check, and a written report. Try each task before you open
# its solution.
#
# ```{admonition} You will learn
# :class: tip
# - to attack a publication with only public information
# - to design a release of several statistics under one budget
# - to test code for privacy, and to say what such a test cannot show
# - to explain a guarantee and its price to people who must decide
# ```

# %% tags=["parameters"]
epsilon = 2.0  # the council's whole budget | 0.1..20
repeats = 3  # noisy publications attacked at each budget | 1..50 | quick: 1

# %%
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import lsq_linear

from privtab.compendium import Page

page = Page("foundations/05_project", globals(), data="a generated town")

# %% [markdown]
# ## The town
#
# Minato has 240 adults. They live in 12 streets, which lie side by side along the shore and are
# numbered from 0 to 11. Every four streets form a district. The folded cell invents the council's
# private table, `town`. As an attacker you may not read it. It is used only to mark your guesses,
# and later to make the new release.
#
# The `register` of residents is public. It is your {term}`background knowledge`.

# %% tags=["hide-input"]
DISTRICTS = ["west", "centre", "east"]
GENERATIONS = ["20-39", "40-59", "60-79"]
JOBS = ["factory", "farm", "fishing", "office", "shop", "none"]


def invent_town(size=240):
    rng = np.random.default_rng(0)
    street, decade = rng.integers(0, 12, size), rng.integers(2, 8, size)
    table = pd.DataFrame({"name": [f"resident {number}" for number in range(size)]})
    table["street"], table["district"] = street, np.array(DISTRICTS)[street // 4]
    table["decade"], table["generation"] = 10 * decade, np.array(GENERATIONS)[decade // 2 - 1]
    table["sex"], table["job"] = rng.choice(["man", "woman"], size), rng.choice(JOBS, size)
    table["income"] = rng.lognormal(3.4, 0.5, size).round()
    risk = 0.08 + 0.25 * np.exp(-((street - 8) ** 2) / 4) + 0.02 * (7 - decade)
    table["debt"] = (rng.random(size) < risk).astype(int)
    return table, risk


town, risk = invent_town()
register = town.drop(columns=["income", "debt"])
register.head()

# %% [markdown]
# These are its first five rows. `decade` is the age in bands of ten years, and `generation` is the
# age in bands of twenty. The private table has two more columns: `income`, in thousands a year, and
# `debt`, which is 1 for a person in serious debt and 0 otherwise.
#
# ## What the council published
#
# **A file of rows.** It has one row for every resident, in random order and with no names. To be
# careful, the council gave ages only by decade, and said only whether an income is low (under 25).

# %%
rows = town[["street", "decade", "sex"]].assign(low_income=town["income"] < 25)
rows = rows.sample(frac=1, random_state=0).reset_index(drop=True)
rows.head()

# %% [markdown]
# **Tables of debt.** The council thought debt too sensitive for that file. It published only the
# number of people in debt, for each pair of the columns street, decade, sex and job. It left out
# every group of fewer than three residents. We hold the tables as a list. Each entry has the
# conditions that define a group, and the group's count.

# %%
published = []
for pair in itertools.combinations(["street", "decade", "sex", "job"], 2):
    for values, group in town.groupby(list(pair)):
        if len(group) >= 3:
            conditions = dict(zip(pair, values, strict=True))
            published.append((conditions, int(group["debt"].sum())))

print(f"{len(published)} counts were published. The first three:")
for conditions, count in published[:3]:
    print(f"street {conditions['street']}, decade {conditions['decade']}: {count} in debt")

# %% [markdown]
# No group has fewer than three people, and there are fewer counts than residents. The council
# believes that this makes them safe.
#
# ## Task 1: link the rows

# %% [markdown]
# ```{exercise}
# :label: foundations-project-1
# Write `certain_secrets`. For each person in the register, it finds the released rows that agree
# with them on the columns `keys`. If those rows leave no doubt about the column `secret`, it
# records the value under the person's name. Leave everyone else out. Then run it on the council's
# file. How many residents are exposed, and how many of them are *not* unique?
# ```


# %% tags=["stub"]
def certain_secrets(register, rows, keys, secret):
    """{name: value of the secret}, for each person whose secret the rows reveal for certain."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_certain_secrets(answer):
    known = pd.DataFrame({"name": list("ABCDEF"), "x": [1, 2, 2, 3, 3, 1], "y": list("aaaaab")})
    seen = pd.DataFrame({"x": [3, 2, 1, 2, 3, 3], "y": list("aaaaaa"), "s": list("uvuvww")})
    found = dict(answer(known, seen, ["x", "y"], "s"))
    assert found.get("A") == "u", "A person who matches exactly one row is exposed."
    assert found.get("B") == found.get("C") == "v", (
        "Two people match two rows that hold the same secret. Both are exposed."
    )
    assert not {"D", "E"} & set(found), "Leave out people whose rows disagree about the secret."
    assert "F" not in found, "Leave out a person who matches no row. Did you use every key?"


page.check(check_certain_secrets, certain_secrets)

# %% [markdown]
# ```{solution-start} foundations-project-1
# :class: dropdown
# ```
#
# For each group of the release, collect the set of its secrets. A person is exposed if their
# group's set has one member.


# %%
def certain_secrets(register, rows, keys, secret):
    possible = {}
    for values, group in rows.groupby(keys):
        possible[values] = set(group[secret])
    exposed = {}
    for _, person in register.iterrows():
        secrets = possible.get(tuple(person[keys]), set())
        if len(secrets) == 1:
            exposed[person["name"]] = min(secrets)
    return exposed


page.check(check_certain_secrets, certain_secrets)

# %%
keys = ["street", "decade", "sex"]
exposed = certain_secrets(register, rows, keys, "low_income")
unique = (~rows.duplicated(keys, keep=False)).sum()
print(f"exposed: {len(exposed)} of {len(register)} residents")
print(f"of these, unique: {unique}; in a group that agrees: {len(exposed) - unique}")
print(f"exposed as having a low income: {sum(exposed.values())}")

# %% [markdown]
# Many of the exposed residents are not unique. They are found by the {term}`homogeneity attack`. A
# common mistake is to look only for unique rows, which makes the release seem safer than it is.


# %%
def only_unique(register, rows, keys, secret):
    linked = register.merge(rows.drop_duplicates(keys, keep=False), on=keys)
    return dict(zip(linked["name"], linked[secret], strict=True))


page.check(check_certain_secrets, only_unique)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 2: solve the tables
#
# On [the reconstruction page](../census/03_reconstruction.ipynb), we did not know who lived in a
# block. Here the register tells us, so there is just one unknown for each resident: $x_j$ is 1 if
# resident $j$ is in debt, and 0 otherwise. Each published count $y_i$ is the sum of the unknowns of
# its group. So $y = Ax$ again, where $A_{ij}$ is 1 if resident $j$ meets the conditions of count
# $i$.
#
# A search over zeros and ones is slow. Instead, let each unknown be any number *between* 0 and 1,
# and make the squared errors small:
#
# $$
# \min_{0 \le x_j \le 1} \; \sum_i \bigl( (Ax)_i - y_i \bigr)^2 + \sum_j (0.1\, x_j)^2.
# $$
#
# The first sum is the squared errors. Why do we need the second? There are fewer counts than
# unknowns, so many solutions can fit the counts equally well. Tiny rounding errors would then decide
# which of them a solver returns, and two computers could accuse different people. The second sum
# breaks the tie, so that exactly one solution is best. If the counts cannot tell which of two people
# is in debt, it gives each of them about one half. Its factor is small, so the counts still matter
# far more.
#
# The second sum is the squared error of one more equation for each resident, $0.1\, x_j = 0$. So put
# `0.1 * np.eye(len(register))` under $A$, and add as many zeros to the end of $y$. SciPy then solves
# the problem with `lsq_linear(A, y, bounds=(0, 1)).x`. We read each $x_j$ as a degree of suspicion.
#
# To mark an attack, we accuse the residents with the highest values, as many as there are people in
# debt. The attacker knows that number: it is the total of the table of sex by job. The function
# `share_right` makes the accusations, and returns the share of them that are right.


# %%
def share_right(suspicion):
    accused = np.argsort(-suspicion.round(3), kind="stable")[: town["debt"].sum()]
    return town["debt"].to_numpy()[accused].mean()


by_sex_and_job = [count for conditions, count in published if set(conditions) == {"sex", "job"}]
print(f"people in debt, from the published table: {sum(by_sex_and_job)}")

# %% [markdown]
# ```{exercise}
# :label: foundations-project-2
# Write `suspicions`, which builds $A$ and $y$ from the register and the list of counts, and returns
# the solution. Then give it to `share_right`. What share of your accusations is right?
#
# Compare it with a {term}`baseline`. The array `risk` holds the probability of debt with which each
# resident was invented. An attacker who accuses by `risk` knows the general pattern perfectly, but
# knows nothing about individuals.
# ```


# %% tags=["stub"]
def suspicions(register, published):
    """An array with a number from 0 to 1 for each row of the register, in its order."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_suspicions(answer):
    known = pd.DataFrame({"x": [1, 1, 2, 2], "y": list("abab")})
    counts = [({"x": 1}, 2), ({"x": 2}, 1), ({"y": "a"}, 1)]
    found = np.asarray(answer(known, counts))
    assert found.shape == (4,), "Return one number for each resident."
    assert np.allclose(found, [1, 1, 0, 1], atol=0.05), (
        f"Three counts about four people have the one solution [1, 1, 0, 1], not {found.round(2)}. "
        "Did you keep the unknowns between 0 and 1?"
    )
    counts = [({"x": 1, "y": "a"}, 1), ({"x": 1}, 1), ({"x": 2}, 0)]
    assert np.allclose(answer(known, counts), [1, 0, 0, 0], atol=0.05), (
        "A resident is in a group only if they meet all of its conditions."
    )
    counts = [({"x": 1}, 1), ({"x": 2, "y": "b"}, 1)]
    assert np.allclose(answer(known, counts), [0.5, 0.5, 0, 1], atol=0.05), (
        "If the counts cannot tell two residents apart, each gets one half. Use every condition of "
        "a group, and do not round."
    )
    change = np.asarray(answer(register, published)) - answer(register, published[::-1])
    assert np.abs(change).max() < 1e-3, (
        "The town's counts in reverse order give another solution. Did you break the ties?"
    )


page.check(check_suspicions, suspicions)

# %% [markdown]
# ```{solution-start} foundations-project-2
# :class: dropdown
# ```
#
# Each count gives one row of $A$. We start with everybody, and apply its conditions one at a time.
# The equations that break ties go below those of the counts.


# %%
def suspicions(register, published):
    matrix, counts = [], []
    for conditions, count in published:
        members = np.ones(len(register), dtype=bool)
        for column, value in conditions.items():
            members &= register[column].to_numpy() == value
        matrix.append(members)
        counts.append(count)
    matrix = np.vstack([matrix, 0.1 * np.eye(len(register))])
    counts = np.concatenate([counts, np.zeros(len(register))])
    return lsq_linear(matrix, counts, bounds=(0, 1)).x


page.check(check_suspicions, suspicions)


# %%
from_tables, from_pattern = share_right(suspicions(register, published)), share_right(risk)
print(f"accusations that are right, from the tables: {from_tables:.0%}")
print(f"accusations that are right, from the general pattern: {from_pattern:.0%}")

# %% [markdown]
# The tables reveal far more than the general pattern does. How is that possible, with fewer
# equations than unknowns? The bounds supply the rest. A count of 0 clears everyone in its group,
# and each person who is cleared makes the other equations simpler.
#
# A common mistake is to solve the equations without the bounds. The solver then spreads each count
# thinly over its group.


# %%
def without_bounds(register, published):
    matrix = [(register[list(c)] == pd.Series(c)).all(axis=1) for c, _ in published]
    return lsq_linear(np.array(matrix, dtype=float), [count for _, count in published]).x


page.check(check_suspicions, without_bounds)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 3: publish within a budget
#
# The council withdraws both publications. You ask what it really needs, and the list is short:
#
# - the number of people in debt in each of the three `DISTRICTS`;
# - the number in each of the three `GENERATIONS`;
# - the mean income (national figures say that few incomes exceed 100);
# - a street for a new advice centre, which is task 4.
#
# The whole {term}`budget` is $\varepsilon$ = {glue:text}`epsilon`, under {term}`pure DP`. Three
# quarters of it are for this task. {term}`Neighbouring tables` differ by one added or removed row,
# so treat even the number of rows as private. Minato's register already reveals that number. But
# the council wants code that is also safe for a later survey, in which people may choose not to
# take part.
#
# So that your code can be tested, it does not draw its own noise. It is given a function
# `add_noise(values, scale)`, which returns the values with {term}`Laplace noise` of that scale. The
# check passes in a version that records what you send. It runs your code on neighbouring tables,
# and adds up the largest {term}`privacy loss` that your calls allow:
#
# $$
# \sum_{\text{calls}} \frac{\lVert \text{change in the values} \rVert_1}{\text{scale}}.
# $$
#
# For example, suppose that your code calls `add_noise([7, 13, 21], 4)` on the town. With one more
# resident in debt, the same line calls `add_noise([8, 13, 21], 4)`. The values changed by 1, so
# this call costs $1/4$. The costs of all your calls must add up to no more than the budget.
#
# The check has a second test. For the table with the extra resident, it returns exactly the noisy
# values that it returned for the town. Your two outputs must then be equal. If they are not,
# something reached the output without passing through noise.
#
# Here is an ordinary `add_noise`, with which you can try your code. It has a seed, so it is for an
# {term}`experiment` only.

# %%
rng = np.random.default_rng(0)


def add_noise(values, scale):
    return values + rng.laplace(0, scale, np.shape(values))


# %% [markdown]
# ```{exercise}
# :label: foundations-project-3
# Write `publish`. Decide what to measure, find each sensitivity, and split the budget. Return a
# dictionary with the keys `"district"` and `"generation"` (three numbers each, in the order of the
# public lists) and `"mean income"`. At a budget of 1.5, the mean error must be under 5, both for
# the counts and for the mean income.
# ```


# %% tags=["stub"]
def publish(table, epsilon, add_noise):
    """The council's three statistics, with ε-DP in all. `table` has the columns of `town`."""
    raise NotImplementedError


# %% tags=["hide-input"]
page.quote(epsilon=f"{epsilon:g}")


def check_publish(answer):
    generator = np.random.default_rng(0)

    def run(table, replay=None):
        calls = []

        def add_noise(values, scale):
            exact = np.asarray(values, dtype=float)
            noisy = exact + generator.laplace(0, scale, exact.shape)
            if replay is not None:
                assert len(calls) < len(replay), "Your number of calls depends on the data."
                before, old_scale, noisy = replay[len(calls)]
                assert before.shape == exact.shape, "Your list of cells depends on the data."
                assert np.array_equal(scale, old_scale), "Your noise's scale depends on the data."
            calls.append((exact, scale, noisy))
            return noisy.copy()

        made = answer(table.copy(), 1.5, add_noise)
        assert set(made) == {"district", "generation", "mean income"}, "Return the three keys."
        numbers = np.hstack([made["district"], made["generation"], made["mean income"]])
        assert numbers.shape == (7,), "Return three counts, three counts and one mean."
        return numbers, calls

    for table in (town, town[town["district"] != "east"]):
        numbers, calls = run(table)
        for district, income in zip(DISTRICTS, (0, 100, 1e6), strict=True):
            newcomer = town[town["district"] == district].head(1).assign(debt=1, income=income)
            others, other_calls = run(pd.concat([table, newcomer], ignore_index=True), calls)
            assert np.allclose(numbers, others), (
                "The same noisy values gave another output, so it uses the table directly. "
                "Did you divide by the exact number of rows?"
            )
            pairs = zip(calls, other_calls, strict=True)
            loss = sum(np.sum(np.abs(one[0] - other[0]) / one[1]) for one, other in pairs)
            assert loss <= 1.5 + 1e-9, (
                f"A newcomer in debt, with an income of {income:,.0f}, has a privacy loss of "
                f"{loss:,.2f}, but the budget is 1.5. Did you clamp, and split the budget?"
            )
    counts = [town.groupby(name)["debt"].sum() for name in ("district", "generation")]
    truth = np.hstack([counts[0][DISTRICTS], counts[1][GENERATIONS], town["income"].mean()])
    errors = np.mean([np.abs(run(town)[0] - truth) for _ in range(40)], axis=0)
    assert errors[:6].mean() < 5, f"Private, but the counts are wrong by {errors[:6].mean():.1f}."
    assert errors[6] < 5, f"Private, but the mean income is wrong by {errors[6]:.1f}."


page.check(check_publish, publish)

# %% [markdown]
# ```{solution-start} foundations-project-3
# :class: dropdown
# ```
#
# We make four measurements, with a quarter of the budget each. Two are
# {term}`histograms <histogram>`, with sensitivity 1. The districts share one budget by
# {term}`parallel composition`, and so do the generations. But a person is in both histograms, so
# those two costs add. The mean needs a sum, clamped at the public bound of 100, and a count.


# %%
def publish(table, epsilon, add_noise):
    each, bound = epsilon / 4, 100
    made = {}
    for column, values in {"district": DISTRICTS, "generation": GENERATIONS}.items():
        counts = [table.loc[table[column] == value, "debt"].sum() for value in values]
        made[column] = np.maximum(add_noise(counts, 1 / each), 0).round()
    total = add_noise(table["income"].clip(0, bound).sum(), bound / each)
    size = add_noise(len(table), 1 / each)
    made["mean income"] = np.clip(total / max(size, 1), 0, bound)
    return made


page.check(check_publish, publish)

# %% [markdown]
# Here is one release beside the truth, which only we can see.

# %%
made = publish(town, 0.75 * epsilon, add_noise)
for column, values in {"district": DISTRICTS, "generation": GENERATIONS}.items():
    for value, count in zip(values, made[column], strict=True):
        true = town.loc[town[column] == value, "debt"].sum()
        print(f"in debt, {value}: published {count:.0f}, true {true}")
print(f"mean income: published {made['mean income']:.1f}, true {town['income'].mean():.1f}")

# %% [markdown]
# With a whole budget of 2, this task gets 1.5, and each of the four measurements gets a quarter of
# that. So each count has noise of scale $4 / 1.5$, and is wrong by about 2.7 people on average.
# Single errors can be much larger: this release even names the wrong generation as the one with the
# most debt. The council should therefore publish the size of the noise beside the counts, which
# costs nothing.
#
# Other designs are also right. You could measure one table of district by generation with half of
# the budget, and add up its cells in both directions.
#
# A common mistake is to give the whole budget to every measurement.


# %%
def whole_budget_each(table, epsilon, add_noise):
    return publish(table, 4 * epsilon, add_noise)


page.check(check_publish, whole_budget_each)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 4: choose a street
#
# The last quarter of the budget chooses the street of the advice centre. People will walk to it
# from that street and from the two streets next to it. The council wants to reach as many people in
# debt as it can.

# %% [markdown]
# ```{exercise}
# :label: foundations-project-4
# Write `street_chances`, which returns the chance of each of the 12 streets under the
# {term}`exponential mechanism`, in its general form with the factor 2. The score of a street is the
# number of people in debt who are at most one street away. Think carefully about the sensitivity.
# ```


# %% tags=["stub"]
def street_chances(table, epsilon):
    """An array of 12 chances, for the streets 0 to 11."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_street_chances(answer):
    few = pd.DataFrame({"street": [0, 5, 5, 6, 9], "debt": [1, 1, 1, 1, 0]})
    found = np.asarray(answer(few, 2.0))
    assert found.shape == (12,), "Every street is a candidate, even one with no rows."
    assert np.isclose(found.sum(), 1) and found.min() > 0, "Chances are positive, and add up to 1."
    assert np.isclose(found[9], found[2]), "Only people in debt count."
    assert np.isclose(found[11], found[2]), "Street 11 is not next to street 0."
    assert np.isclose(found[5], found[6]) and found[5] > found[4] > found[7] > found[2], (
        "A street's score includes the people of the two streets next to it."
    )
    step = np.log(found[0] / found[2])
    assert np.isclose(step, 1), (
        f"At ε = 2, one more person should multiply a chance by exp(1), not exp({step:.2f}). "
        "How much can one person change the score of one street?"
    )


page.check(check_street_chances, street_chances)

# %% [markdown]
# ```{solution-start} foundations-project-4
# :class: dropdown
# ```
#
# One person adds to three scores, but to each of them only 1. The exponential mechanism needs the
# largest change in any one score, so $\Delta = 1$.


# %%
def street_chances(table, epsilon):
    homes = table.loc[table["debt"] == 1, "street"].to_numpy()
    scores = []
    for street in range(12):
        scores.append((np.abs(homes - street) <= 1).sum())
    scores = np.array(scores)
    weights = np.exp(epsilon * (scores - scores.max()) / 2)
    return weights / weights.sum()


page.check(check_street_chances, street_chances)

# %%
homes = town.loc[town["debt"] == 1, "street"].to_numpy()
reached = np.array([(np.abs(homes - street) <= 1).sum() for street in range(12)])
expected = street_chances(town, 0.25 * epsilon) @ reached
print(f"people reached from the best street: {reached.max()}")
print(f"from the private choice, on average: {expected:.1f}")
print(f"from a street at random, on average: {reached.mean():.1f}")

# %% [markdown]
# The private choice is better than a random one, and worse than the best. The council announces one
# street that is drawn with these chances. It must not announce the chances, since they give the
# differences between the scores exactly.
#
# A common mistake is to use the L1 sensitivity of all the scores, which is 3. That is private, but
# it wastes two thirds of this task's budget.


# %%
def with_sensitivity_three(table, epsilon):
    return street_chances(table, epsilon / 3)


page.check(check_street_chances, with_sensitivity_three)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Task 5: report to the council

# %% [markdown]
# ```{exercise}
# :label: foundations-project-5
# Write at most 600 words, with one figure, for councillors who know no mathematics.
#
# 1. Say what the old publication revealed, with your numbers and their baseline.
# 2. A councillor asks: "Why not keep all the old tables, and just add noise?" Try it. Add Laplace
#    noise to every count in `published`, for several total budgets, and repeat your attack. Draw
#    the result, and give your advice.
# 3. List what the new release spends. Say what it promises to one resident, and to a household of
#    three.
# 4. Name two things that it does not protect.
# ```

# %% [markdown]
# ```{solution-start} foundations-project-5
# :class: dropdown
# ```
#
# A resident is in six tables, so each count needs the scale $6 / \varepsilon$. We keep the
# council's list of groups, which can be worked out from the public register. So this experiment
# protects a resident's debt, and not the fact that they live in the town. At each budget we attack
# {glue:text}`repeats` noisy publications (the parameter `repeats`).

# %%
budgets, results = [1, 3, 10, 30], []
for budget in budgets:
    shares = []
    for _ in range(repeats):
        noisy = [(conditions, add_noise(count, 6 / budget)) for conditions, count in published]
        shares.append(share_right(suspicions(register, noisy)))
    results.append(shares)

# %% tags=["hide-input"]
results = 100 * np.array(results)
plt.semilogx(budgets, results, "o", color="C0", alpha=0.4)
plt.semilogx(budgets, results.mean(axis=1), color="C0", label="noisy tables")
plt.axhline(100 * from_tables, color="#222222", ls="--", label="exact tables")
plt.axhline(100 * from_pattern, color="#999999", ls=":", label="baseline: the general pattern")
plt.xticks(budgets, [f"{each}\n(error {6 / each:g})" for each in budgets])
plt.gca().set(ylabel="Accusations that are right (%)", ylim=(0, 105))
plt.xlabel("Total budget ε, and the mean error of a count")
plt.legend(loc="lower right")
typical = np.median([count for _, count in published])
page.quote(
    repeats=repeats,
    exposed=len(exposed),
    from_tables=f"{from_tables:.0%}",
    from_pattern=f"{from_pattern:.0%}",
    typical=f"{typical:g}",
)
page.show("The attack on the old tables with noise. Each dot is one noisy publication.")

# %% tags=["remove-input"]
page.expect(
    {
        "Many of the exposed residents are not unique": len(exposed) - unique > 0.2 * len(exposed),
        "The tables reveal far more than the general pattern does": from_tables
        > from_pattern + 0.3,
        "this release even names the wrong generation as the one with the most debt": made[
            "generation"
        ].argmax()
        != town.groupby("generation")["debt"].sum().argmax(),
        "With little noise, the attack still works": results[-1].mean() > 100 * from_pattern + 20,
        "the errors are larger than the counts": results[2].mean() > 100 * from_pattern + 10
        and typical < 6 / 3,
    }
)

# %% [markdown]
# The promise needs care. Everyone knows who lives in Minato, so the secret is not whether you took
# part. It is your answers, and changing them *replaces* a row. In general, that can cost twice the
# budget. In our design it does not. A change of debt and income moves one cell of each histogram by
# at most 1, the sum by at most 100, and each street's score by at most 1. These are the
# sensitivities that we paid for, so the same $\varepsilon$ holds.
#
# Here is a report that would earn full marks.
#
# **What was revealed.** With only the public register, we learned for certain whether each of
# {glue:text}`exposed` residents has a low income. From the tables of debt we drew up a list of
# people in debt, and {glue:text}`from_tables` of its names were right. Someone who knew only which
# streets and ages tend to have debt would get {glue:text}`from_pattern`. Removing names and small
# groups did not protect anyone reliably.
#
# **Why not add noise to the old tables?** The figure shows that we tried. With little noise, the
# attack still works. With enough noise to bring it down to the baseline, the errors are larger than
# the counts, of which a typical one is {glue:text}`typical`. A town of this size cannot have both
# such detail and privacy. We advise publishing a few larger numbers, with a warning that even these
# can be wrong by several people.
#
# **What the new release spends.** Three sixteenths of the budget go to each of four measurements:
# debt by district, debt by generation, total income, and the number of residents. The last quarter
# chooses the street. At a budget of 2, your answers can make any outcome at most about 7.4 times as
# likely as other answers would. Suppose that someone knows everyone else's answers, and thinks that
# you are as likely to be in debt as not. They could become at most 88% sure. For a household of
# three the budget is 6, which promises little. A smaller budget would be safer, but the counts
# would be less accurate.
#
# **What it does not protect.** It does not hide general facts. If debt is common in one district,
# people may suspect anyone who lives there. It also cannot undo the old publication, of which
# copies may exist. And if the survey is repeated next year, the two budgets will add up.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## What can go wrong
#
# **Passing the check is not a proof.** The check of task 3 tries a few neighbours, and the
# definition speaks of all of them. A test can show that code leaks, but only an argument about
# sensitivity can show that it does not. That is why the marking guide asks for the argument.
#
# **Tuning on the private table.** You could compare your release with the truth, and try again,
# because Minato is invented. In a real town, each such look would spend budget. Try your design on
# invented data, and run it once on the real table, with no seed, and with the whole-number noise
# that [the page on the Laplace mechanism](../census/01_pure_dp.ipynb) describes.
#
# ## Marking guide
#
# | Part | Points | Full marks | Half marks |
# |---|---|---|---|
# | Task 1 | 15 | The check passes, and both numbers are reported | Only unique people are found |
# | Task 2 | 20 | The check passes, and the attack is compared with the baseline | The attack works, but has no baseline |
# | Task 3 | 25 | The check passes, each sensitivity is argued, and the budgets are added up | The check passes with no argument, or the release is private but too inaccurate |
# | Task 4 | 10 | The check passes, and the sensitivity is explained | The choice is private, but wastes budget |
# | Report: evidence | 15 | The figure has the right noise, several runs and a baseline, and the advice follows from it | One run, or no baseline |
# | Report: promise | 15 | The promise is correct and in plain words, with the household and two limits | It is correct but technical, or a limit is missing |
#
# The total is 100 points. A release that spends more than its budget earns nothing for its task,
# however accurate it is.
#
# ## Summary
#
# - Removing names and small groups protected neither the rows nor the tables.
# - Noise cannot rescue very detailed tables about few people. Begin by asking what is really
#   needed.
# - A private release is a list of measurements, each with a sensitivity and a share of the budget.
#   Everything else is post-processing.
#
# [Part I](../../book/part_synthesis.md) turns to a different kind of release: a table of invented
# people.

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()

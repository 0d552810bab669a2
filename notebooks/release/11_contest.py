# %% [markdown]
# # Project: release and attack
#
# Until now, the person who made a release also tested it. In real life the attacker is someone
# else, who has read your table with care and wants to prove you wrong. Can your release survive
# that, and still be useful?
#
# In this contest you play both sides. Your team receives a private table, and releases a version
# of it. Then you attack the releases of the other teams, while they attack yours. The idea comes
# from Japan's [PWS Cup](../../book/references.md), a contest in anonymising and attacking data that
# began in 2015. Our data, rules and scores are our own, and are simpler.
#
# *This project closes Part IV, and takes about four hours. A class can play it in teams, and one
# student can play it alone. It needs [the attacks on a table](07_attacks.ipynb),
# [sequential CART](09_cart.ipynb) and [NIST's score](06_nist.ipynb).*
#
# ```{admonition} You will learn
# :class: tip
# - to design a release against an attacker whose method you do not know
# - to build one attack that works against several kinds of release
# - to test your own release before anyone else does
# - to say what a good place in a contest proves, and what it does not
# ```

# %% tags=["parameters"]
rows = 1000  # people in each team's private table | 500..2500 | quick: 500
epsilon = 3.0  # the budget of the private opponent | 0.5..20
seed = 0  # of the practice games on this page; a real contest takes none | 0..1000000

# %%
import re
import secrets
from itertools import combinations, permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from privtab.compendium import Page
from privtab.data import Categories, Quantity
from privtab.report import attack_table
from privtab.risk.suspicion import auroc_score, caught
from privtab.synthesizers import CART, LogLinear, synthesize
from privtab.utility import k_marginal

page = Page("release/11_contest", globals(), data="made-up towns")

# %% [markdown]
# ## The story and the data
#
# Each team works for the health office of a different town. The office has surveyed some of its
# residents, and researchers want the rows. The people in the survey are the *members*. They were
# promised that nobody would learn that they took part. So the attack in this contest is
# {term}`membership inference`: the attacker knows a person's whole row, and must say whether that
# person is a member.
#
# Every town has the same public {term}`schema`. A `Quantity` is a whole number between two bounds.
# Income is in thousands of yen a year, `steps` is the number of steps walked in a day, and
# `pressure` is blood pressure.

# %%
SCHEMA = {
    "age": Quantity(18, 89),
    "district": Categories(tuple("ABCDEFGH")),
    "job": Categories(("office", "shop", "factory", "farm", "care", "jobless")),
    "home": Categories(("owned", "rented", "family")),
    "income": Quantity(0, 15000),
    "steps": Quantity(0, 20000),
    "pressure": Quantity(80, 200),
    "illness": Categories(("healthy", "heart", "lungs", "diabetes")),
}
NUMBERS = ["age", "income", "steps", "pressure"]

# %% [markdown]
# The folded function `new_town` makes up a town. It draws the links between the columns at random,
# so they differ from town to town, and need not resemble real life. It returns three samples of
# the same size, which have no person in common:
#
# - the **members**, whom the team receives;
# - the {term}`control rows`, other residents whom the team never sees;
# - the **reference**, a third group of residents. Attackers receive it, to learn what is usual in
#   that town.
#
# We make a practice town of 1,000 members, and print the first of them.


# %% tags=["hide-input"]
def new_town(count, rng):
    """The members, the control rows and the reference: `count` people each."""
    traits, people = rng.normal(size=(3 * count, 2)), {}  # hidden, and they link the columns
    for name, domain in SCHEMA.items():
        if name in NUMBERS:
            angle = rng.uniform(0, 2 * np.pi)
            level = traits @ [np.cos(angle), np.sin(angle)] + rng.normal(0, 0.5, len(traits))
            share = 1 / (1 + np.exp(rng.uniform(-0.2, 0.8) - level))
            people[name] = np.round(domain.low + share * (domain.high - domain.low)).astype(int)
        else:
            liking = traits @ rng.normal(0, 1.5, (2, len(domain.values)))
            chosen = (liking + rng.gumbel(size=liking.shape)).argmax(axis=1)
            people[name] = np.array(domain.values)[chosen]
    people = pd.DataFrame(people)
    return [people[k * count : (k + 1) * count].reset_index(drop=True) for k in range(3)]


members, control, reference = new_town(1000, np.random.default_rng(0))
members.head(4)

# %% [markdown]
# Each row is one person. Notice that `income` and `steps` have thousands of possible values, so few
# people share one. The practice town is open: you may use all three of its samples to try ideas.
#
# ## The rules
#
# One person is the *organiser*, who plays in no team. The contest has five phases.

# %% tags=["hide-input"]
page.diagram(
    {
        "deal": (0, 0, "1. Deal\na town for each team", "grey"),
        "table": (1, 0, "Private table\n(the members)", "orange"),
        "release": (2, 0, "2. Release\nmade by the team", "green"),
        "key": (0, 1.3, "Answer key\n(organiser only)", "orange"),
        "publish": (2, 1.3, "3. Publish the releases,\nsuspects and references", "grey"),
        "score": (0, 2.6, "5. Score\nutility and risk", "grey"),
        "attack": (2, 2.6, "4. Attack\nby the other teams", "green"),
    },
    [
        ("deal", "table"),
        ("table", "release"),
        ("deal", "key"),
        ("release", "publish"),
        ("publish", "attack"),
        ("attack", "score", "a score for each suspect"),
        ("key", "score"),
    ],
    "The five phases. The organiser does the grey ones and the teams the green ones. Orange files are secret.",
)

# %% [markdown]
# 1. **Deal.** To deal is to hand out, as in a card game. The organiser makes a town for each team,
#    and sends each team its members.
# 2. **Release.** Each team hands in one CSV file. It has the same columns and the same number of
#    rows as the private table, and every value obeys the schema. Any method is allowed, with or
#    without a guarantee.
# 3. **Publish.** When all the releases are in, the organiser publishes them. With each release come
#    that town's reference and its *suspects*: the members and the control rows, mixed together and
#    numbered. After this, no release can be changed.
# 4. **Attack.** For each other team, a team hands in one CSV file with the columns `suspect` and
#    `score`. A higher score means "more likely a member". Only the order of the scores matters.
# 5. **Score.** The organiser compares the scores with the answer key, which says who is a member.
#
# Three things are forbidden: to read the organiser's files, to share a private table with another
# team, and to use the formulas inside `new_town` in a release or an attack. A real office does not
# know the formula of its town.
#
# ## The scores
#
# ### Utility
#
# Researchers will make tables of two columns. So we cut each number into eight equal bands, and
# compute the {term}`k-marginal score` $S$ of the release against the members. A copy has
# $S = 1000$. Let $S_0$ be the score of the members with each column shuffled on its own, which
# destroys every link. The utility $U$ is the part of the distance from $S_0$ to 1000 that the
# release recovers:
#
# $$
# U = \max\Bigl(0, \; \frac{S - S_0}{1000 - S_0}\Bigr).
# $$
#
# The next cell computes it for three tables that are easy to make.


# %%
def banded(table):
    bands = table[list(SCHEMA)].copy()
    for name in NUMBERS:
        low, high = SCHEMA[name].low, SCHEMA[name].high
        bands[name] = 8 * (table[name] - low) // (high - low + 1)
    return bands


def shuffled(table, rng):
    return table.apply(lambda column: rng.permutation(column.to_numpy()))


def utility(real, release):
    floor = k_marginal(banded(real), banded(shuffled(real, np.random.default_rng(0))))
    return max(0.0, (k_marginal(banded(real), banded(release)) - floor) / (1000 - floor))


# %%
no_links = shuffled(members, np.random.default_rng(1))
for name, table in {"a copy": members, "other residents": control, "no links": no_links}.items():
    print(f"{name}: utility {utility(members, table):.2f}")

# %% [markdown]
# A copy has utility 1, and a table with no links has about 0. The middle line is the one to remember.
# Other residents of the same town reveal nothing about who is a member, but they lose much utility,
# because two samples differ by chance. A release that scores far above them has kept some of the
# accidents of this very sample. Those accidents are what an attacker looks for.
#
# ### Risk
#
# An attack is judged by comparing its scores for members with its scores for control rows. We use
# both measures of [the page on attacks](07_attacks.ipynb). The {term}`AUROC` $A$ is the chance that
# a member scores above a control row. The {term}`true-positive rate at 1%`, $C$, is the share of
# members who score above 99% of the control rows. Guessing gives $A = 0.5$ and $C = 0.01$. The risk
# $R$ is the larger of the two gains over guessing:
#
# $$
# R = \max(0, \; 2A - 1, \; C - 0.01).
# $$
#
# The term $2A - 1$ stretches the AUROC's range of 0.5 to 1 into a range of 0 to 1. So $R$ is near 0
# for guessing, and 1 for an attack that is always right. We try it on an attacker who guesses, and
# on one who is sure of one member in five, and guesses for everyone else.


# %%
def risk(scores, is_member):
    scores, is_member = np.asarray(scores, float), np.asarray(is_member, bool)
    inside, outside = scores[is_member], scores[~is_member]
    auroc, share = auroc_score(inside, outside)["value"], caught(inside, outside)[0] / len(inside)
    return max(0.0, 2 * auroc - 1, share - 0.01)


rng, is_member = np.random.default_rng(0), np.arange(2000) < 1000
for name, sure in {"guessing": 0, "sure of one member in five": 200}.items():
    trials = [risk(rng.random(2000) + (np.arange(2000) < sure), is_member) for _ in range(50)]
    print(f"{name}: mean risk {np.mean(trials):.2f}, highest {max(trials):.2f}")

# %% [markdown]
# Each line sums up 50 trials with 1,000 members. The mean risk is about the share of the members who
# are exposed. Guessing can give a few hundredths by luck, so differences of that size mean nothing.
#
# A bad release must not look safe only because all the teams attack badly. So the organiser adds
# one more attacker, the *referee*. It runs the four membership attacks of the library's
# `attack_table`, and takes the highest risk.


# %%
def referee(real, release, control):
    found = attack_table(real, release, control).dropna(subset="caught")
    return max(0.0, 2 * found["value"].max() - 1, found["caught"].max() - 0.01)


for name, table in {"a copy": members, "other residents": reference, "no links": no_links}.items():
    print(f"{name}: risk {referee(members, table, control):.2f}")

# %% [markdown]
# The last line may surprise you. The shuffled table has no real *row*, but it has every real
# *value*, and an exact income with an exact number of steps is enough to find a member. A useless
# table is not always a safe one.
#
# ### Points
#
# A release is only as safe as its worst attack. With $R_{\max}$ for the highest risk that any
# attacker reached on it, the referee included,
#
# $$
# \text{release points} = 100 \, U \, (1 - R_{\max}).
# $$
#
# For example, a utility of 0.6 and a risk of 0.25 give 45 points. An attacker is compared with the
# best attack on the same tables. Both sums run over the releases of the other teams:
#
# $$
# \text{attack points} = 100 \, \frac{\sum R}{\sum R_{\max}}.
# $$
#
# There is a winner for each kind of points.
#
# ## The organiser's programs
#
# Two folded cells run the contest. You need not read them. The first reads the files that teams hand
# in, and refuses those that break the rules. The second has the organiser's three commands: `deal`,
# `publish` and `score`.


# %% tags=["hide-input"]
def read_submission(path, columns, count):
    """The file's values as text. Raises a ValueError that says what to mend."""
    name = Path(path).name
    if not Path(path).is_file():
        raise ValueError(f"{name} is missing. Check the file's name and its folder.")
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
    except ValueError:
        raise ValueError(
            f"{name} cannot be read. Save it as CSV in UTF-8, with the same columns in every row."
        ) from None
    if "Unnamed: 0" in table:
        raise ValueError(f"{name} has a column with no name. Use to_csv(..., index=False).")
    if sorted(table) != sorted(columns):
        wanted, found = ",".join(columns), ",".join(table)[:100]
        raise ValueError(f"{name} must have the columns {wanted}. It has {found}.")
    if len(table) != count:
        raise ValueError(f"{name} has {len(table):,} rows. It must have {count:,}.")
    return table[columns].reset_index(drop=True)


def require(good, column, path, wanted):
    if not good.all():
        row = good.idxmin()
        raise ValueError(
            f"{Path(path).name}, row {row + 1}: {column.name} is {column[row]!r}, "
            f"but must be {wanted}. Rows with this fault: {(~good).sum():,}."
        )


def read_release(path, count=rows):
    """A team's release, if it obeys the rules."""
    table = read_submission(path, list(SCHEMA), count)
    for name, domain in SCHEMA.items():
        if name in NUMBERS:
            numbers = pd.to_numeric(table[name], errors="coerce")
            good = numbers.between(domain.low, domain.high) & (numbers == numbers.round())
            require(good, table[name], path, f"a whole number from {domain.low} to {domain.high}")
            table[name] = numbers.astype(int)
        else:
            wanted = "one of " + ", ".join(domain.values)
            require(table[name].isin(domain.values), table[name], path, wanted)
    return table


def read_attack(path, count=2 * rows):
    """A team's scores, in the order of the suspects' numbers, if they obey the rules."""
    table = read_submission(path, ["suspect", "score"], count)
    suspect, scores = (pd.to_numeric(table[name], errors="coerce") for name in table)
    good = suspect.isin(range(count)) & ~suspect.duplicated()
    require(good, table["suspect"], path, f"a number from 0 to {count - 1} that no other row has")
    require(np.isfinite(scores), table["score"], path, "a finite number")
    return scores.to_numpy(float)[np.argsort(suspect.to_numpy())]


# %% tags=["hide-input"]
def deal(folder, teams, seed=None):
    """Phase 1: make a town for each team. Without a seed, a secret one is drawn."""
    folder = Path(folder)
    if isinstance(teams, str) or len(set(teams)) < max(2, len(teams)):
        raise ValueError("Give a list of two or more different names, such as ['red', 'blue'].")
    for team in teams:
        if not re.fullmatch("[a-z][a-z0-9]*", str(team)) or team == "referee":
            raise ValueError(f"{team!r} cannot be a team. Use a name such as 'red' or 'team2'.")
    if folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{folder.name} is not empty. A new contest needs a new folder.")
    for part in ("organiser", "private", "releases", "public", "attacks"):
        (folder / part).mkdir(parents=True)
    seed = secrets.randbits(128) if seed is None else seed
    (folder / "organiser" / "seed.txt").write_text(f"{seed}\n")
    for team, rng in zip(teams, np.random.default_rng(seed).spawn(len(teams)), strict=True):
        inside, outside, known = new_town(rows, rng)
        key = pd.concat([inside.assign(member=True), outside.assign(member=False)])
        key = key.sample(frac=1, random_state=rng, ignore_index=True)
        key.to_csv(folder / "organiser" / f"{team}_key.csv", index_label="suspect")
        known.to_csv(folder / "organiser" / f"{team}_reference.csv", index=False)
        inside.to_csv(folder / "private" / f"{team}.csv", index=False)


def answer_keys(folder):
    paths = sorted(Path(folder, "organiser").glob("*_key.csv"))
    if not paths:
        raise ValueError(f"{Path(folder).name} holds no contest. Run deal first.")
    return {path.name.split("_")[0]: pd.read_csv(path, index_col="suspect") for path in paths}


def publish(folder, without=()):
    """Phase 3: publish every release, or none. Teams in `without` get no release points."""
    keys, public, accepted, faults = answer_keys(folder), Path(folder, "public"), {}, []
    if any(public.glob("*.csv")):
        raise ValueError("The suspects are already public, so no release can be changed now.")
    for team in sorted(keys.keys() - set(without)):
        try:
            path = Path(folder, "releases", f"{team}.csv")
            accepted[team] = read_release(path, keys[team]["member"].sum())
        except ValueError as fault:
            faults.append(str(fault))
    if faults:
        advice = "Nothing was published. Mend these files, or name their teams in without=[...]."
        raise ValueError("\n".join([advice, *faults]))
    for team, release in accepted.items():
        release.to_csv(public / f"{team}_release.csv", index=False)
        keys[team].drop(columns="member").to_csv(public / f"{team}_suspects.csv")
        name = f"{team}_reference.csv"
        (public / name).write_bytes(Path(folder, "organiser", name).read_bytes())


def score(folder):
    """Phase 5: returns the scoreboard, and the risk of each attacker on each release."""
    keys, utilities, risks = answer_keys(folder), {}, {}
    for team, key in keys.items():
        if not (path := Path(folder, "public", f"{team}_release.csv")).exists():
            continue
        release, people = pd.read_csv(path), key[list(SCHEMA)]
        inside, outside = people[key["member"]], people[~key["member"]]
        utilities[team] = utility(inside, release)
        risks[team] = {"referee": referee(inside, release, outside)}
        for attacker in sorted(keys.keys() - {team}):
            try:
                scores = read_attack(Path(folder, "attacks", f"{attacker}_on_{team}.csv"), len(key))
                risks[team][attacker] = risk(scores, key["member"])
            except ValueError as fault:
                print(f"{fault} This attack counts as risk 0.")
                risks[team][attacker] = 0.0
    if not risks:
        raise ValueError("No release is public yet. Run publish first.")
    risks = pd.DataFrame(risks).reindex([*keys, "referee"])
    board = pd.DataFrame({"utility": utilities, "risk": risks.max()}).reindex(list(keys))
    board = board.fillna({"utility": 0.0, "risk": 0.0})
    board["release points"] = 100 * board["utility"] * (1 - board["risk"])
    possible = board["risk"].sum() - board["risk"]  # on the other teams' releases
    board["attack points"] = (100 * risks.sum(axis=1) / possible).fillna(0)
    board = board.sort_values("release points", ascending=False, kind="stable")
    return board.round(2).round({"release points": 1, "attack points": 1}), risks


# %% [markdown]
# A team can test its own files with `read_release` and `read_attack` before it hands them in. Here
# are the answers to three releases that break the rules.

# %%
broken = {
    "short.csv": members.head(900),
    "fractions.csv": members.assign(age=members["age"] + 0.5),
    "spelling.csv": members.replace({"home": {"rented": "Rented"}}),
}
with TemporaryDirectory() as folder:
    for name, table in broken.items():
        table.to_csv(Path(folder, name), index=False)
        try:
            read_release(Path(folder, name), count=1000)
        except ValueError as fault:
            print(fault)

# %% [markdown]
# Each message names the file, the fault and what was expected.
#
# ## A game between four opponents
#
# A player is two functions. One takes the private table and a random generator, and returns a
# release. The other takes a release, the suspects and the reference, and returns a score for each
# suspect. The page has four built-in players, whose attacks are simple on purpose. Each is named
# after its release, and its attack has nothing to do with that name.
#
# | Player | Its release | It suspects a person if the release has… |
# |---|---|---|
# | `jitter` | The real rows, with a little noise on each number | their whole row |
# | `shuffle` | Each column shuffled on its own | their categories |
# | `cart` | {term}`Sequential CART`, with its default settings | their row, in bands |
# | `private` | [`LogLinear`](05_measure_then_model.ipynb), at ε = {glue:text}`epsilon` | their exact income |
#
# To *jitter* a number is to add a little random noise to it. You may use this function in your own
# release. Its `amount` is the noise's standard deviation, as a share of the column's range.


# %%
def jittered(table, rng, amount=0.02):
    noisy = table.copy()
    for name in NUMBERS:
        low, high = SCHEMA[name].low, SCHEMA[name].high
        noise = rng.normal(0, amount * (high - low), len(table))
        noisy[name] = (table[name] + noise).round().clip(low, high).astype(int)
    return noisy


# %% [markdown]
# The next folded cell defines the four players. It also defines `play_alone`, which goes through all
# five phases in a temporary folder, with the same files and commands as a class. We first let the four
# play without you.


# %% tags=["hide-input"]
def with_model(model):
    return lambda table, rng: synthesize(model, table, seed=int(rng.integers(2**63)))


def matching(columns, view=lambda table: table):
    def attack(release, suspects, reference):
        made, asked = (pd.MultiIndex.from_frame(view(x)[columns]) for x in (release, suspects))
        return asked.isin(made).astype(float)

    return attack


OPPONENTS = {
    "jitter": (jittered, matching(list(SCHEMA))),
    "shuffle": (shuffled, matching(["district", "job", "home", "illness"])),
    "cart": (with_model(CART()), matching(list(SCHEMA), banded)),
    "private": (with_model(LogLinear(epsilon=epsilon, schema=SCHEMA)), matching(["income"])),
}


def attack_file(attack, attacker, target, public, attacks):
    """Phase 4: run `attack` on the target's files in the folder `public`, and save the scores."""
    release = pd.read_csv(Path(public, f"{target}_release.csv"))
    suspects = pd.read_csv(Path(public, f"{target}_suspects.csv"), index_col="suspect")
    known = pd.read_csv(Path(public, f"{target}_reference.csv"))
    scores = np.asarray(attack(release, suspects.copy(), known), float)
    if scores.shape != (len(suspects),):
        raise ValueError(f"Return one score for each of the {len(suspects):,} suspects.")
    path = Path(attacks, f"{attacker}_on_{target}.csv")
    pd.DataFrame({"suspect": suspects.index, "score": scores}).to_csv(path, index=False)
    read_attack(path, len(suspects))


def play_alone(you=None, seed=None):
    """A whole contest. `you` is the pair of your functions: (release, attack)."""
    players = OPPONENTS | ({"you": you} if you else {})
    with TemporaryDirectory() as folder:
        deal(folder, list(players), seed)
        for place, (team, (make_release, _)) in enumerate(players.items()):
            table = pd.read_csv(Path(folder, "private", f"{team}.csv"))
            rng = np.random.default_rng(None if seed is None else [seed, 1, place])
            make_release(table, rng).to_csv(Path(folder, "releases", f"{team}.csv"), index=False)
        publish(folder)
        for attacker, target in permutations(players, 2):
            places = Path(folder, "public"), Path(folder, "attacks")
            attack_file(players[attacker][1], attacker, target, *places)
        return score(folder)


def show_scoreboard(board):
    _, (left, right) = plt.subplots(1, 2, figsize=(7.5, max(3.6, 0.4 * len(board))))
    for points in (20, 40, 60):
        grid = np.linspace(0, 1 - points / 100)
        left.plot(grid, points / 100 / (1 - grid), color="#bbbbbb", lw=0.8)
        left.text(grid[-1], 1.01, points, color="#666666", ha="center", size=8)
    left.plot(board["risk"], board["utility"], "o", color="C0")
    for team, own in board.iterrows():
        side = {"xytext": (-5, 4), "ha": "right"} if own["risk"] > 0.5 else {"xytext": (5, 4)}
        left.annotate(team, (own["risk"], own["utility"]), textcoords="offset points", **side)
    left.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.08), xlabel="Highest risk", ylabel="Utility")
    board[["release points", "attack points"]].plot.barh(ax=right, width=0.8, legend=False)
    for bars in right.containers:
        right.bar_label(bars, fmt="%.0f", padding=2)
    right.set(xlim=(0, 110), xlabel="Points")
    right.invert_yaxis()
    plt.gcf().legend(loc="outside upper right", ncols=2)
    page.show("The scoreboard. On a grey curve, every release has the same points: 20, 40 or 60.")


# %%
board, risks = play_alone(seed=seed)
page.quote(epsilon=f"{epsilon:g}")
show_scoreboard(board)

# %% [markdown]
# In the left panel, the best place is the top left corner: useful and safe. No opponent is near it.
# `jitter` has the highest utility, and loses almost all its points to risk. `private` has the lowest
# risk, but its noise costs much utility on so small a table. Even so, it has the most release points.
# The next table shows who found each leak. Each row is an attacker, and each column a release.

# %% tags=["hide-input"]
looks_for = {"jitter": "whole row", "shuffle": "categories", "cart": "bands", "private": "income"}
labels = {team: f"{team} (matches {clue})" for team, clue in looks_for.items()}
shown = risks.map("{:.2f}".format).mask(risks < 0.1, "under 0.1").mask(risks.isna(), "–")
shown = shown.rename(index=labels)
shown.rename_axis(index="attacker", columns="release")

# %% [markdown]
# A dash marks a team's own release. The smallest risks are mostly luck, so we leave out their digits. Each simple attack works on only some releases. A match of the
# exact income finds the members behind `cart` and `shuffle`, which copy values, and fails on `jitter`.
# A match in bands finds those behind `jitter`. You need an attack that works on all three, and a
# release that resists all of them.
#
# ## The tasks
#
# The checks use the practice town. Their limits are the least that passes. To win, do better.
#
# ```{exercise}
# :label: release-contest-1
# **Find your weak tables.** The utility is one number, and does not say what to improve. Write a
# function that returns the {term}`total variation distance` between the real table and the release,
# for each of the 28 pairs of columns, after `banded`. Return a Series with the largest distance first.
# Name each pair like `"age × job"`, in the order of the schema. You can start from your solution to
# the last exercise on [NIST's score](06_nist.ipynb).
# ```


# %% tags=["stub"]
def pair_errors(real, release):
    """A Series of 28 distances, each from 0 to 1, with the largest first."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_pair_errors(answer):
    found = answer(members, members.assign(job="farm"))
    assert isinstance(found, pd.Series) and len(found) == 28, "Return a Series of 28 distances."
    assert "age × job" in found.index, "Name the pairs like 'age × job', in the schema's order."
    assert found.is_monotonic_decreasing, "Put the largest distance first."
    assert abs(found["age × home"]) < 1e-9, "A pair that is unchanged must have distance 0."
    wanted = (members["job"] != "farm").mean()
    assert abs(found["age × job"] - wanted) < 1e-9, (
        f"If everyone's job becomes farm, {wanted:.3f} of the rows move, not "
        f"{found['age × job']:.3f}. Count combinations that only one table has, and halve the sum."
    )
    wanted = 1 - k_marginal(banded(members), banded(control[:500])) / 1000
    assert abs(answer(members, control[:500]).mean() - wanted) < 1e-9, (
        "The mean must agree with k_marginal. Did you band both tables, and compare shares?"
    )


page.check(check_pair_errors, pair_errors)

# %% [markdown]
# ```{solution-start} release-contest-1
# :class: dropdown
# ```
#
# Subtract the two tables of shares. `fill_value=0` keeps a combination that only one table has.


# %%
def pair_errors(real, release):
    real, release, found = banded(real), banded(release), {}
    for pair in combinations(SCHEMA, 2):
        first = real.value_counts(list(pair), normalize=True)
        second = release.value_counts(list(pair), normalize=True)
        found[" × ".join(pair)] = first.sub(second, fill_value=0).abs().sum() / 2
    return pd.Series(found).sort_values(ascending=False)


page.check(check_pair_errors, pair_errors)
pair_errors(members, no_links).head(3).round(2).to_frame("distance")

# %% [markdown]
# These are the three pairs that shuffling damages most, so they are the town's strongest links. A
# common mistake is a plain subtraction. It silently drops the combinations that one table lacks.


# %%
def with_plain_subtraction(real, release):
    real, release, found = banded(real), banded(release), {}
    for pair in combinations(SCHEMA, 2):
        first, second = (x.value_counts(list(pair), normalize=True) for x in (real, release))
        found[" × ".join(pair)] = (first - second).abs().sum() / 2
    return pd.Series(found).sort_values(ascending=False)


page.check(check_pair_errors, with_plain_subtraction)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-contest-2
# **Attack.** Write one attack that reaches a risk of at least 0.5 on each of three releases:
# jittered rows, shuffled columns and CART. It is not told which kind it faces. Do not call
# `attack_table`, which needs the answer key. Work in three steps.
#
# 1. Defeat the jittered rows. For each suspect, find the distance to the nearest row of the
# release, and to the nearest row of the reference. A member is much nearer to the release.
#
# 2. Defeat the other two with the value match: count how many of a suspect's four numbers occur in
# the release.
#
# 3. Add the two clues, with weights that pass the check. The reference shows how often values match
# by chance.
# ```


# %% tags=["stub"]
def my_attack(release, suspects, reference):
    """One score for each row of `suspects`, in order. Higher means more likely a member."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_my_attack(answer):
    rng = np.random.default_rng(2)
    order = rng.permutation(2000)
    suspects = pd.concat([members, control]).iloc[order].reset_index(drop=True)
    for team in ("jitter", "shuffle", "cart"):
        release = OPPONENTS[team][0](members, rng)
        scores = np.asarray(answer(release, suspects.copy(), reference.copy()), float)
        assert scores.shape == (2000,), "Return one score for each suspect."
        assert np.isfinite(scores).all(), "Some scores are NaN or infinite. Did you divide by 0?"
        found = risk(scores, order < 1000)
        assert risk(-scores, order < 1000) < 0.3, "A member must get a high score, not a low one."
        assert found >= 0.5, (
            f"On the release of {team}, your risk is {found:.2f}. It must be at least 0.5. "
            "What does that release keep of each member?"
        )


page.check(check_my_attack, my_attack)

# %% [markdown]
# ```{solution-start} release-contest-2
# :class: dropdown
# ```
#
# The first clue is the distance from a suspect to the nearest row. Two rows are apart by the sum, over
# the columns, of the difference as a share of the range, or of 1 for different categories. An ordinary
# person is near to some row of *any* table. So we compare the distance to the release with the distance
# to the reference, as the logarithm of their ratio.


# %%
def nearest(suspects, table):
    distances = np.zeros((len(suspects), len(table)), np.float32)
    for name, domain in SCHEMA.items():
        if name in NUMBERS:
            first, second = (x[name].to_numpy(np.float32) for x in (suspects, table))
            distances += np.abs(first[:, None] - second) / np.float32(domain.high - domain.low)
        else:
            first, second = (
                pd.Index(domain.values).get_indexer(x[name]) for x in (suspects, table)
            )
            distances += first[:, None] != second
    return distances.min(axis=1)


# %% [markdown]
# The second clue counts how many of a suspect's exact values are in the release. It helps only if the
# release copies values, and the reference tells us whether it does. Half of the suspects are members and
# nobody in the reference is. So if the suspects match more often than the reference, values were copied.
# We weight the second clue by that difference.
#
# Two constants remain. Adding 0.01 to each distance avoids a division by zero. The factor 10 lets a
# copied value count for more than the first clue, which is mostly chance when values are copied.
# Neither comes from a theory, so try others on the practice town.


# %%
def my_attack(release, suspects, reference):
    closeness = np.log((nearest(suspects, reference) + 0.01) / (nearest(suspects, release) + 0.01))
    scores = closeness.astype(float)
    for name in NUMBERS:
        match = suspects[name].isin(release[name]).to_numpy()
        surplus = match.mean() - reference[name].isin(release[name]).mean()
        scores += 10 * max(surplus, 0) * match
    return scores


page.check(check_my_attack, my_attack)

# %% [markdown]
# A common mistake is to trust distance alone. It catches jittered rows, and misses copied values.


# %%
def by_distance_alone(release, suspects, reference):
    return nearest(suspects, reference) / (nearest(suspects, release) + 0.01)


page.check(check_my_attack, by_distance_alone)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-contest-3
# **Rehearse.** To rehearse is to practise before the real event. In the contest you hold only your
# members, so you must make your own control rows. Split the table at random into three parts of
# equal size. Make a release from the first. Attack it, with the first two parts as the suspects and
# the third as the reference. Return the `risk`.
# ```


# %% tags=["stub"]
def rehearse(table, make_release, attack, rng):
    """The risk of attack(release, suspects, reference) on make_release(a third of table, rng)."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_rehearse(answer):
    table, seen = members[:300].assign(steps=range(300)), {}  # steps now names the person

    def copy(part, rng):
        seen["members"] = set(part["steps"])
        return part.copy()

    def find(release, suspects, known):
        seen["suspects"], seen["reference"] = set(suspects["steps"]), set(known["steps"])
        return suspects["steps"].isin(release["steps"]).to_numpy(float)

    found = answer(table, copy, find, np.random.default_rng(0))
    assert len(seen) == 3, "Call both make_release and attack."
    assert len(seen["members"]) == 100, (
        f"Of 300 rows, the release must see 100, but it saw {len(seen['members'])}. "
        "A row that the release has seen cannot be a control row."
    )
    assert np.ptp(list(seen["members"])) > 150, "Split at random. The table may be sorted."
    assert seen["members"] < seen["suspects"] and len(seen["suspects"]) == 200, (
        "The suspects must be the members and as many control rows."
    )
    assert seen["reference"] == set(range(300)) - seen["suspects"], (
        "The reference must be the third part, with no suspect in it."
    )
    assert np.isclose(found, 1), f"A perfect attack on a copy has risk 1, but you return {found}."
    blind = answer(table, copy, lambda *_: np.zeros(200), np.random.default_rng(0))
    assert np.isclose(blind, 0), "An attack that gives everyone the same score has risk 0."


page.check(check_rehearse, rehearse)

# %% [markdown]
# ```{solution-start} release-contest-3
# :class: dropdown
# ```
#
# Shuffle the rows first, and cut them before the release is made. We mix the suspects too, so that an
# attack cannot gain from their order.


# %%
def rehearse(table, make_release, attack, rng):
    table, size = table.sample(frac=1, random_state=rng, ignore_index=True), len(table) // 3
    release = make_release(table[:size], rng)
    order = rng.permutation(2 * size)
    suspects, known = table.iloc[order].reset_index(drop=True), table[2 * size : 3 * size]
    return risk(attack(release, suspects, known), order < size)


page.check(check_rehearse, rehearse)
for amount in (0.02, 0.1, 0.3):

    def with_noise(table, rng, amount=amount):
        return jittered(table, rng, amount)

    rng = np.random.default_rng(0)
    found = rehearse(members, with_noise, my_attack, rng)
    useful = utility(members, with_noise(members, rng))
    print(f"jitter of {amount}: utility {useful:.2f}, rehearsed risk {found:.2f}")

# %% [markdown]
# More jitter lowers the risk, but it destroys the utility before the risk is gone, since every person
# still has a row of their own. A rehearsal has a third of the rows, so its risk is only a rough guide. A
# common mistake is to release the whole table, and to choose the "control rows" afterwards. They are then
# members too, and even a copy looks safe.


# %%
def with_a_late_split(table, make_release, attack, rng):
    release, size = make_release(table, rng), len(table) // 3
    scores = attack(release, table[: 2 * size], table[2 * size :])
    return risk(scores, np.arange(2 * size) < size)


page.check(check_rehearse, with_a_late_split)

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: release-contest-4
# **Release.** Write a release that obeys the rules, with a utility of at least 0.45 and a risk of
# at most 0.25 when the referee attacks it. You may use any synthesizer of the library, or build
# your own. Use `pair_errors` and `rehearse` to improve it. Draw all your randomness from `rng`.
# ```


# %% tags=["stub"]
def my_release(table, rng):
    """A table with the same columns and the same number of rows, which obeys SCHEMA."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_my_release(answer):
    release, fault = answer(members.copy(), np.random.default_rng(3)), None
    assert isinstance(release, pd.DataFrame), "Return a DataFrame."
    with TemporaryDirectory() as folder:
        release.to_csv(Path(folder, "yours.csv"), index=False)
        try:
            release = read_release(Path(folder, "yours.csv"), len(members))
        except ValueError as error:
            fault = str(error)
    assert not fault, fault
    useful, exposed = utility(members, release), referee(members, release, control)
    assert useful >= 0.45, f"The utility is {useful:.2f}, below 0.45. Which links did you lose?"
    assert exposed <= 0.25, (
        f"The risk is {exposed:.2f}, above 0.25. "
        "Run attack_table(members, release, control) to see which attack succeeds."
    )


page.check(check_my_release, my_release)

# %% [markdown]
# ```{solution-start} release-contest-4
# :class: dropdown
# ```
#
# The opponents leak in two ways. `jitter` keeps a row for each person, and `cart` keeps exact values. Each
# method mends the other's fault. CART with large leaves builds a row from several different people, and
# jitter then changes the copied numbers.


# %%
def my_release(table, rng):
    made = synthesize(CART(min_leaf=20), table, seed=int(rng.integers(2**63)))
    return jittered(made, rng)


page.check(check_my_release, my_release)

# %% [markdown]
# A common mistake is to think that large leaves are enough. Every value is still a member's value.


# %%
def with_large_leaves_only(table, rng):
    return synthesize(CART(min_leaf=20), table, seed=int(rng.integers(2**63)))


page.check(check_my_release, with_large_leaves_only)

# %% [markdown]
# Now these solutions enter the contest, as the team `you`.

# %%
final, _ = play_alone((my_release, my_attack), seed=seed)
show_scoreboard(final)

# %% tags=["remove-input"]
page.expect(
    {
        "The team has the most points of both kinds": final[
            ["release points", "attack points"]
        ].idxmax()
        == "you",
        "its risk is higher than that of `private`": final["risk"]["you"]
        > final["risk"]["private"],
    }
)

# %% [markdown]
# The team has the most points of both kinds. But its risk is higher than that of `private`, and it has no
# guarantee. It was designed against the attacks that we know, and was then scored by those same attacks.
#
# So let us ask what the scoreboard does not: is an unusual person safe? We take 300 members, and halve
# their incomes. Then we add one very rich person. We make ten releases with that person and ten without,
# and count the releases that show a very high income.

# %%
without = members[:300].assign(income=members["income"][:300] // 2)
with_rich = pd.concat([without, without[:1].assign(income=14_000)], ignore_index=True)
rng, shows = np.random.default_rng(0), {}
for name, table in {"with": with_rich, "without": without}.items():
    shows[name] = sum(my_release(table, rng)["income"].max() > 12_000 for _ in range(10))
    print(f"{name} the rich person: {shows[name]} of 10 releases show an income above 12,000")

# %% tags=["remove-input"]
page.expect({"appears only when that person is a member": shows["with"] > 0 == shows["without"]})

# %% [markdown]
# A very high income appears only when that person is a member. So one look at the release can give the
# person away. The winning method fails exactly where a guarantee would hold, and the scoreboard cannot
# see it.
#
# ```{solution-end}
# ```

# %% [markdown]
# ## Playing
#
# ### Alone
#
# Add a cell with these lines. Without a seed, each game has new towns, which you have never seen. Play
# five games, and report them all: one game can be lucky.
#
# ```python
# board, risks = play_alone((my_release, my_attack))
# show_scoreboard(board)
# ```
#
# ### In a class
#
# Everyone runs this notebook with the same value of `rows`, and adds the cells below. Only CSV files
# are exchanged, by email or through a course site, so nobody runs another team's code. Allow about a
# week for each of the two phases that the teams do.
#
# **The organiser** runs one line in each of the phases 1, 3 and 5. The folder keeps everything between
# them, so the notebook may be closed.
#
# ```python
# deal("contest", ["red", "green", "blue"])    # phase 1
# publish("contest")                           # phase 3
# board, risks = score("contest")              # phase 5
# show_scoreboard(board)
# ```
#
# | Folder in `contest/` | Holds | What the organiser does |
# |---|---|---|
# | `organiser/` | The seed and the answer keys | Keeps it secret until the end |
# | `private/` | `red.csv`, … | Sends each file to its own team only |
# | `releases/` | `red.csv`, … | Puts the teams' releases here |
# | `public/` | Releases, suspects and references | Sends it to everyone, after `publish` |
# | `attacks/` | `red_on_blue.csv`, … | Puts the teams' attacks here |
#
# Give `deal` no seed. Anyone who can guess the seed can run `deal` again and get the answer key, so it
# draws a secret one of 128 bits. It saves that seed in `organiser/seed.txt`. Show it after the contest,
# so that the teams can check the dealing.
#
# If a release breaks the rules, `publish` lists the faults and publishes nothing, so that the team can
# mend its file. To go on without that team's release, use `publish("contest", without=["red"])`. A missing
# or faulty attack counts as risk 0. `score` says why, and may be run again.
#
# **A team**, here `red`, runs this in phase 2, and hands in `out/red.csv`.
#
# ```python
# Path("out").mkdir(exist_ok=True)
# table = pd.read_csv("red.csv")
# made = my_release(table, np.random.default_rng())
# made.to_csv("out/red.csv", index=False)
# read_release("out/red.csv")  # checks the rules
# ```
#
# In phase 4 it has the folder `public`. It runs this, and hands in the new files in `out`.
#
# ```python
# for target in ["green", "blue"]:
#     attack_file(my_attack, "red", target, "public", "out")
# ```
#
# ## What can go wrong
#
# **A contest measures only the attacks that were tried.** Our referee is public, so a team can tune its
# release until those four attacks fail. A fifth attack may still succeed. Only the `private` player has
# a method with a bound that holds for every attacker, and the points give no credit for that. (In our games
# it is given a seed, so its tables are {term}`experiments <experiment>`.)
#
# **The risk is a share of many people.** A release that exposes one person in a thousand completely has a
# risk near 0. [What ε buys](08_what_epsilon_buys.ipynb) follows such a person.
#
# **The utility sees only pairs of banded columns.** A team can win with a table whose triples are wrong, or
# whose numbers all lie at the centres of their bands. Researchers would not be pleased.
#
# **Towns differ.** Strong links make a high utility easier, so part of a team's score is luck. This is why
# the marking guide gives few marks for the place on the scoreboard.
#
# ## The written part
#
# ```{exercise}
# :label: release-contest-5
# Write two pages for the head of your health office. (a) Describe your release, and give your rehearsed
# and your final scores. Explain any difference. (b) Describe your attack, and say which property of each
# release it used. (c) Say whether you would publish a table of real people with your method. State what you
# could promise them, and what you could not.
# ```

# %% [markdown]
# ```{solution-start} release-contest-5
# :class: dropdown
# ```
#
# A good answer for the worked solutions makes these points.
#
# (a) The release is CART with leaves of at least 20 people, followed by jitter. Large leaves break the tie
# between a row and one person, and jitter hides exact values. The rehearsal had a third of the rows and
# only our own attack. The final risk is the highest of several attacks, so it can be higher.
#
# (b) The attack adds two clues. Nearness finds releases that keep a row for each person. Equal values find
# releases that copy. Against `private` neither clue is much better than guessing.
#
# (c) We would not publish real people on this evidence alone. We can say that the attacks which were tried
# gained little on the average member. We cannot promise anything about other attacks, or about an unusual
# person: the highest income in the release is still near some member's income. Also, we tuned the method on
# the private table. For a promise we would use a private method, choose $\varepsilon$ in advance with
# [a plan](10_plan.ipynb), and accept the lower utility or survey more people.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Marking guide
#
# | Part | Marks | Full marks | Half marks |
# |---|---|---|---|
# | 1. Weak tables | 10 | The check passes | Right, apart from combinations that one table lacks |
# | 2. Attack | 20 | The check passes, and the reference is used | It passes on two of the three releases |
# | 3. Rehearsal | 10 | The check passes | There are control rows, but no separate reference |
# | 4. Release | 20 | The check passes, and rehearsals support the settings | It obeys the rules, and has a utility of 0.3 with a risk of at most 0.4 |
# | The contest | 10 | Valid files, and in the top half for one kind of points. Alone: first for both kinds in three of five games | Valid files |
# | 5a and 5b | 15 | Every score is reported, and is explained by a property of the method | Scores with no explanation |
# | 5c | 15 | Separates measured risk from a guarantee, and considers an unusual person | Says only that other attacks may exist |
#
# ## Summary
#
# - Judge an attack against control rows, and judge a release by its worst attack.
# - A release can leak through near rows or through exact values. Mending one leak leaves the other.
# - To test your own release, set the control rows aside before you make it.
# - Surviving the known attacks is evidence. It is not a guarantee.
#
# This is the end of the course. You can now break a release that only looks safe, and state what a
# guarantee promises. You can build a private release of answers, counts or rows, and test both its
# use and its risk. When you have a table of your own, start from
# [Choosing a release](../../book/choosing.md).

# %% tags=["remove-input"]
page.expect(
    {
        "`jitter` has the highest utility": board["utility"].idxmax() == "jitter",
        "loses almost all its points to risk": board["risk"]["jitter"] > 0.8,
        "`private` has the lowest risk": board["risk"].idxmin() == "private",
        "it has the most release points": board["release points"].idxmax() == "private",
        "No opponent is near it": board["release points"] < 50,
        "finds the members behind `cart` and `shuffle`": risks.loc["private", ["cart", "shuffle"]]
        > 0.3,
        "and fails on `jitter`": risks.loc["private", "jitter"] < 0.1,
        "A match in bands finds those behind `jitter`": risks.loc["cart", "jitter"] > 0.3,
    }
)

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()

# %% [markdown]
# # Gaussian noise, and what δ allows
#
# [Laplace noise](01_pure_dp.ipynb) fits the definition of privacy exactly. Yet the US census, and
# most of the methods in this book, use the familiar bell curve instead. Gaussian noise has thinner
# tails than Laplace noise, which means that very large errors are rarer. It also grows more slowly
# when one person is in many counts. But it cannot give {term}`pure DP`. What exactly is given up?
#
# We need [the privacy loss](../diffusion/01_privacy.ipynb) and
# [the two kinds of sensitivity](../foundations/02_sensitivity.ipynb).
#
# *Covers section 2.2 of [Ito, Terada, Kato and Matsui](../../book/references.md), and the $\delta$
# of section 2.1 of Kobayashi and Kameya.*
#
# ```{admonition} You will learn
# :class: tip
# - why Gaussian noise has no finite $\varepsilon$, and how $\delta$ repairs that
# - to read $\delta$ off the distribution of the privacy loss
# - that one $(\varepsilon, \delta)$ can describe a mild mechanism and a disastrous one
# - how small $\delta$ must be for a country
# ```

# %% tags=["parameters"]
sigma = 4.0  # standard deviation of the Gaussian noise | 0.5..20

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from privtab.compendium import COLOURS, Claim, Page

page = Page("census/02_approximate_dp", globals(), data="none; closed forms and simulation")
rng = np.random.default_rng(0)
PEOPLE = 126_146_099  # Japan's 2020 census

# %% [markdown]
# ## The harm: a loss with no limit
#
# The {term}`Gaussian mechanism` adds noise from a normal distribution, with mean 0 and standard
# deviation $\sigma$ (sigma). The density of the noise $z$ is
#
# $$
# p(z) = \frac{1}{\sigma \sqrt{2\pi}} \, e^{-z^2 / (2\sigma^2)}.
# $$
#
# Publish a count that is 1 if you are present and 0 if you are not. On seeing the output $y$, an
# attacker's {term}`odds` that you are present grow by the factor $e^{L}$, where $L$ is the
# {term}`privacy loss`. The constant in front cancels, and so do the two terms in $y^2$:
#
# $$
# \begin{aligned}
# L(y) &= \ln \frac{p(y - 1)}{p(y)} \\
# &= \frac{y^2 - (y - 1)^2}{2\sigma^2} = \frac{2y - 1}{2\sigma^2}.
# \end{aligned}
# $$
#
# With $\sigma = 1$, an output of 1 gives $L = 1/2$, and an output of 4 gives $L = 7/2$. The next
# cell lists some more. It also gives the chance of an output at least so large when you are
# present. (`stats.norm.sf` is the area of the bell to the right of a point.)


# %%
def privacy_loss(y, sigma):
    return (2 * y - 1) / (2 * sigma**2)


for y in (1, 2, 4, 6, 8):
    chance = stats.norm.sf(y, 1, 1)
    print(f"output {y}: loss {privacy_loss(y, 1):.1f}, reached with chance {chance:.2g}")

# %% [markdown]
# Under Laplace noise, the loss stopped growing at $\varepsilon$. Here it grows without limit.
# Whatever $\varepsilon$ we claim, some output breaks it. But look at the chances: the outputs with
# a large loss almost never happen. It seems wasteful to reject a mechanism for an event that occurs
# once in a million million releases.
#
# ## A small allowance
#
# So we weaken the definition a little, with a second number $\delta$ (small delta).
#
# ```{admonition} Definition: approximate differential privacy
# A mechanism $M$ has {term}`approximate DP`, or $(\varepsilon, \delta)$-DP, if for all neighbours
# $D$ and $D'$, and for every set $S$ of outputs,
#
# $$
# P[M(D) \in S] \le e^{\varepsilon} P[M(D') \in S] + \delta.
# $$
# ```
#
# With $\delta = 0$ this is pure DP. Otherwise, a total probability of $\delta$ may lie beyond the
# bound. {term}`Post-processing` is still free, by the same proof as before. A picture makes
# $\delta$ visible. We use the standard deviation 1.5 and $\varepsilon = 1$.

# %% tags=["hide-input"]
outputs = np.linspace(-8, 14, 22_001)
with_person, without = stats.norm.pdf(outputs, 1, 1.5), stats.norm.pdf(outputs, 0, 1.5)
bound = np.e * without
_, axes = plt.subplots(1, 2, width_ratios=[3, 2])
for ax in axes:
    ax.plot(outputs, with_person, label="with you")
    ax.plot(outputs, without, label="without")
    ax.plot(outputs, bound, ":", color="#555555", label="the bound:\ne × without")
    ax.fill_between(
        outputs, bound, with_person, where=with_person > bound, color="#D55E00", label="δ"
    )
axes[0].set(xlabel="Published count", ylabel="Density", xlim=(-4, 7), ylim=(0, 0.75))
axes[1].set(xlabel="The right tail, enlarged", xlim=(2.3, 6.5), ylim=(0, 0.2))
axes[0].legend(loc="upper right")
page.show(
    "Gaussian noise of standard deviation 1.5 at ε = 1. The shaded part that breaks the bound has area δ."
)

# %% [markdown]
# Pure DP would require the blue curve to stay under the dotted one everywhere. It does so until
# about 2.75, where the loss reaches 1. Beyond that point it is a little too high. The worst set $S$
# is therefore this right tail, and the smallest $\delta$ that works is the shaded area between the
# two curves. (If we exchange the two worlds, the picture is mirrored, and the area is the same.) We
# can add up that area in thin strips.

# %%
outputs = np.linspace(-8, 14, 22_001)  # strips of width 0.001
excess = stats.norm.pdf(outputs, 1, 1.5) - np.exp(1) * stats.norm.pdf(outputs, 0, 1.5)
area = excess[excess > 0].sum() * 0.001
print(f"shaded area: δ = {area:.4f}")

# %% [markdown]
# Here $\delta$ = {glue:text}`delta`, large enough to see and far too large to use. We shall soon
# see how small it must be.
#
# ## δ from the privacy loss
#
# There is a useful way to write the same area. At an output with the loss $L$, the density without
# you is $e^{-L}$ times the density with you. So the bound covers a fraction $e^{\varepsilon - L}$
# of the blue curve's height, and the rest is shaded. The shaded area is the sum, over all strips,
# of the blue strip's area times its shaded fraction. But the area of a blue strip is the chance of
# that output. A sum of chances times values is a mean, so
#
# $$
# \delta(\varepsilon) = \mathbb{E}\big[\max(0,\ 1 - e^{\varepsilon - L})\big].
# $$
#
# The sign $\mathbb{E}$ is the mean over the mechanism's outputs when you are present. In words:
# each output with a loss above $\varepsilon$ counts towards $\delta$, by how far above it is. An
# output just above counts for almost nothing, and one far above counts in full. So $\delta$ is
# never more than the chance that the loss exceeds $\varepsilon$.
#
# For Gaussian noise, the area is the difference between two tails of bell curves. The tails start
# where $L(y) = \varepsilon$, which is at $y_0 = \varepsilon\sigma^2 + 1/2$. Write $\Phi(x)$ for the
# chance that a normal number with mean 0 and standard deviation 1 is below $x$, which is
# `stats.norm.cdf`. A bell with the mean $\mu$ has the area $\Phi((\mu - y_0) / \sigma)$ to the
# right of $y_0$. The blue curve has $\mu = 1$. The bound is $e^\varepsilon$ times the curve with
# $\mu = 0$. Put in $y_0$ and subtract, and you have a formula of
# [Balle and Wang](../../book/references.md):
#
# $$
# \begin{aligned}
# \delta(\varepsilon) ={}& \Phi\Bigl(\frac{1}{2\sigma} - \varepsilon\sigma\Bigr) \\
# &- e^\varepsilon \, \Phi\Bigl(-\frac{1}{2\sigma} - \varepsilon\sigma\Bigr).
# \end{aligned}
# $$
#
# We compute $\delta$ for the picture in both new ways.


# %%
def gaussian_delta(epsilon, sigma):
    near, far = 0.5 / sigma - epsilon * sigma, -0.5 / sigma - epsilon * sigma
    return stats.norm.cdf(near) - np.exp(epsilon) * stats.norm.cdf(far)


losses = privacy_loss(rng.normal(1, 1.5, 1_000_000), 1.5)
simulated = np.maximum(0, 1 - np.exp(1 - losses)).mean()
print(f"from a million simulated losses: δ = {simulated:.3f}")
print(f"from the formula:                δ = {gaussian_delta(1, 1.5):.3f}")
print(f"chance that the loss exceeds ε:      {(losses > 1).mean():.3f}")

# %% [markdown]
# Both agree with the shaded area. The last line is a larger number. You will often read that
# $\delta$ is "the chance that the guarantee fails". That is a rough description, since the loss can
# exceed $\varepsilon$ more often than that.
#
# One case has its own name. At $\varepsilon = 0$ the bound is the other density itself, so $\delta$
# is the whole area by which one density exceeds the other. This area is the
# {term}`total variation distance` between two distributions. It is 0 if they are the same, and 1 if
# they never give the same output.
#
# ## One mechanism, many pairs
#
# We chose $\varepsilon = 1$ and found a $\delta$. We could have chosen any other $\varepsilon$ for
# the same noise. The figure draws $\delta$ against $\varepsilon$ for Gaussian noise with $\sigma$ =
# {glue:text}`sigma` (the parameter `sigma`), and for Laplace noise with the same standard
# deviation.

# %% tags=["hide-input"]
page.quote(delta=area, sigma=f"{sigma:g}")
epsilons = np.linspace(0, 7 / sigma, 400)
laplace_delta = np.maximum(1 - np.exp((epsilons - np.sqrt(2) / sigma) / 2), 1e-30)
plt.semilogy(epsilons, gaussian_delta(epsilons, sigma), color=COLOURS["Gaussian"], label="Gaussian")
plt.semilogy(epsilons, laplace_delta, color=COLOURS["Laplace"], label="Laplace, same variance")
plt.axhline(1 / PEOPLE, color="#555555", ls=":", label="one over Japan's population")
plt.gca().set(xlabel="ε", ylabel="δ", ylim=(1e-11, 1))
plt.legend()
page.show(
    "Every point of a curve is a true statement about one mechanism. Laplace reaches δ = 0; the Gaussian never does."
)

# %% [markdown]
# The vertical axis is logarithmic. Moving right along the Gaussian curve, we accept a larger
# $\varepsilon$ and get a much smaller $\delta$. The noise is the same all along the curve: only our
# description of it changes. So a Gaussian mechanism has no single $\varepsilon$. Whoever reports
# one has first chosen a $\delta$.
#
# The two curves cross. At the top left the Gaussian is a little lower, but there $\delta$ is far
# too large to use. The dotted line marks about the largest $\delta$ that a census of Japan could
# accept, for a reason that we give below. The Laplace curve drops to zero at its pure
# $\varepsilon$. At the dotted line, it is well to the left of the Gaussian. For one count and a
# useful $\delta$, then, Laplace noise gives the better guarantee. Why would anyone use Gaussian
# noise?
#
# ## Where Gaussian noise wins
#
# Suppose that a query returns many numbers, and each gets its own Gaussian noise. For two numbers
# with the noises $z_1$ and $z_2$, the densities multiply. Leaving out the constant, we get
#
# $$
# e^{-z_1^2 / (2\sigma^2)} \, e^{-z_2^2 / (2\sigma^2)} = e^{-(z_1^2 + z_2^2) / (2\sigma^2)}.
# $$
#
# This depends only on $z_1^2 + z_2^2$, the squared distance from the true answer. So the possible
# outputs form a round cloud, which looks the same from every direction. One person moves the centre
# of the cloud. We may turn the axes so that this move is along the first of them. The other axis is
# then the same in both worlds, and we are back at one number. Only the *distance* of the move
# matters. That distance is at most the {term}`L2 sensitivity` $\Delta_2$.
#
# So the formula above holds for any query, if we put $\sigma / \Delta_2$ in the place of $\sigma$.
# If a person is in $m$ counts, Gaussian noise must grow like $\Delta_2 = \sqrt m$. Laplace noise
# must grow like $\Delta_1 = m$. We compare them at $\varepsilon = 1$, and allow the Gaussian
# $\delta = 10^{-8}$.

# %%
grid = np.linspace(0.5, 20, 1951)
enough = grid[gaussian_delta(1, grid) <= 1e-8].min()  # the least σ for one count

needed = {}
for m in (1, 10, 100, 1000):
    needed[m] = {"Laplace": np.sqrt(2) * m, "Gaussian": enough * np.sqrt(m)}
needed = pd.DataFrame(needed).T.rename_axis(index="counts per person", columns="sd of the noise")
needed.map("{:,.1f}".format)

# %% [markdown]
# Each entry is the standard deviation (sd) of the noise on every count. Laplace noise is smaller
# for one count, and the two are similar at ten. At a thousand counts, Gaussian noise is many times
# smaller. This is what we get in return for $\delta$. (The Laplace column has $\delta = 0$. The
# next page shows that allowing a $\delta$ helps many Laplace counts too.)
#
# ## What can go wrong
#
# The definition says how much probability may break the bound, and not how badly. Consider a
# mechanism that publishes each person's whole record with probability $\delta$, and nothing else.
# With probability $1 - \delta$ your record stays hidden, and the output is as it would be without
# you. So this mechanism is $(0, \delta)$-DP, with a perfect $\varepsilon$.
#
# Ito and colleagues try four values of $\delta$. Here is what this mechanism would do to the 126
# million people of Japan (`PEOPLE`) at each of them.

# %%
exposed = {f"{delta:g}": f"{delta * PEOPLE:,.1f}" for delta in (1e-1, 1e-2, 1e-4, 1e-8)}
pd.Series(exposed).rename_axis("δ").to_frame("people exposed, on average")

# %% [markdown]
# A $\delta$ of one in ten thousand sounds small, but it permits the publication of thousands of
# records. The number exposed is $\delta$ times the number of people. Hence the usual rule:
# **$\delta$ should be well below one over the number of people.** For Japan, one over the number of
# people is $0.8 \times 10^{-8}$. So even $10^{-8}$, which exposes about one person in the last row,
# is slightly too large. We use it in examples because it is the paper's smallest value. The US
# census chose $10^{-10}$.
#
# Gaussian noise fails far more gently than this, but the pair $(\varepsilon, \delta)$ alone cannot
# tell the two apart. The paper uses 0.1 and 0.01 for comparison only, and so do we. They are never
# defaults. The folded cell records the two statements of the paper that this page has tested. For
# the first, it computes the loss at the outputs 100, 10,000 and a million, and checks that each
# step makes it far larger.

# %% tags=["hide-input"]
with_you, without = np.array([1 - 0.01, 0.01]), np.array([1.0, 0.0])  # silence, or your record
leak_delta = np.maximum(with_you - without, 0).sum()
far = np.array([1e2, 1e4, 1e6])
losses = stats.norm.logpdf(far, 1, sigma) - stats.norm.logpdf(far, 0, sigma)
page.claims(
    Claim.holds(
        "Section 2.2",
        "Gaussian noise has no finite ε under pure DP",
        losses[1:] > 50 * losses[:-1],
        ours=f"the loss grows with the output, to {losses[-1]:,.0f} at a million",
    ),
    Claim.holds(
        "Section 2.2",
        "Approximate DP permits certain disclosure with probability δ",
        np.isclose(leak_delta, 0.01),
        ours="publishing a record with probability 0.01 is (0, 0.01)-DP",
    ),
    under="checks",
)

# %% [markdown]
# ## Summary
#
# - The privacy loss of Gaussian noise has no limit, but large losses are very rare.
# - $\delta$ measures the part of the privacy loss that exceeds $\varepsilon$.
# - One mechanism has a whole curve of $(\varepsilon, \delta)$ pairs.
# - Gaussian noise follows the L2 sensitivity, so it wins when a person is in many counts.
# - Keep $\delta$ well below one over the number of people: for Japan, well below $10^{-8}$.
#
# So far we have used the data once. [The next page](../foundations/04_composition.ipynb) uses them
# many times.

# %% tags=["remove-input"]
page.expect(
    {
        "Both agree with the shaded area": np.allclose(
            [simulated, gaussian_delta(1, 1.5)], area, rtol=0.02
        ),
        "it is well to the left of the Gaussian": gaussian_delta(2 * np.sqrt(2) / sigma, sigma)
        > 1 / PEOPLE,
        "the two are similar at ten": 0.7
        < needed.loc[10, "Gaussian"] / needed.loc[10, "Laplace"]
        < 1.4,
    }
)

# %% [markdown]
# ## Exercises

# %% [markdown]
# ```{exercise}
# :label: census-approximate-dp-1
# An office adds Gaussian noise with $\sigma$ = {glue:text}`sigma` to a count. It wants to announce
# a smaller $\varepsilon$ without changing its noise. How far can it get by moving $\delta$ from
# $10^{-10}$ to $10^{-2}$?
# ```

# %% [markdown]
# ```{solution-start} census-approximate-dp-1
# :class: dropdown
# ```
#
# For each $\delta$, we move along the Gaussian's curve until it first falls below that value.

# %%
grid = np.linspace(0, 20, 20_001)
for delta in (1e-10, 1e-2):
    print(f"δ = {delta:g}: ε = {grid[gaussian_delta(grid, sigma) <= delta].min():.2f}")

# %% [markdown]
# The second $\varepsilon$ sounds much safer, and the data are exactly as exposed as before. Never
# compare two values of $\varepsilon$ without their $\delta$.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-approximate-dp-2
# For the same noise, what does $\delta$ at $\varepsilon = 0$ say about attacks? Compare it with the
# best possible attacker's *advantage*: the share of people present that it detects, less the share
# of absent people that it accuses.
# ```

# %% [markdown]
# ```{solution-start} census-approximate-dp-2
# :class: dropdown
# ```
#
# The best attacker says "present" whenever the output is more likely with you than without you.
# That is when it is above 1/2.

# %%
detected, accused = stats.norm.sf(0.5, 1, sigma), stats.norm.sf(0.5, 0, sigma)
print(f"detected {detected:.4f}, wrongly accused {accused:.4f}")
print(f"δ(0) = {gaussian_delta(0, sigma):.4f}; advantage = {detected - accused:.4f}")

# %% [markdown]
# They are the same number. Both are the area by which one density exceeds the other, to the right
# of 1/2. So the total variation distance is the advantage of the best attacker.

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ```{exercise}
# :label: census-approximate-dp-3
# A curator starts from a budget, and needs the noise. Write a function that returns the smallest
# $\sigma$ that gives $(\varepsilon, \delta)$-DP when a person can change each of `counts` counts
# by 1. Be accurate to 0.1%, and never return too little noise. You may use `gaussian_delta`, which
# falls as $\sigma$ grows. Hint: keep one $\sigma$ that is too small and one that is large enough,
# and halve the gap again and again.
# ```


# %% tags=["stub"]
def least_sigma(epsilon, delta, counts):
    """The standard deviation of the Gaussian noise that each count needs."""
    raise NotImplementedError


# %% tags=["hide-input"]
def check_least_sigma(answer):
    for epsilon, delta in [(1.0, 1e-8), (8.0, 1e-3), (0.002, 1e-10)]:
        found, case = answer(epsilon, delta, 1), f"At ε = {epsilon:g} and δ = {delta:g}"
        assert found > 0, "A standard deviation is positive."
        assert gaussian_delta(epsilon, found) <= delta * (1 + 1e-6), (
            f"{case}, σ = {found:.4g} is too little noise. Does your search reach far enough?"
        )
        assert gaussian_delta(epsilon, found / 1.002) > delta, (
            f"{case}, σ = {found:.4g} is more noise than is needed."
        )
    growth = answer(1.0, 1e-8, 25) / answer(1.0, 1e-8, 1)
    assert abs(growth - 5) < 0.02, (
        f"25 counts need 5 times the noise of one, but you gave {growth:.1f} times. "
        "Which sensitivity goes with Gaussian noise?"
    )


page.check(check_least_sigma, least_sigma)

# %% [markdown]
# ```{solution-start} census-approximate-dp-3
# :class: dropdown
# ```
#
# First double $\sigma$ until it is large enough. Then halve the gap; this is called *bisection*. We
# return the upper end, so any error is on the safe side. Last, we multiply by the L2 sensitivity.


# %%
def least_sigma(epsilon, delta, counts):
    low, high = 0.0, 1.0
    while gaussian_delta(epsilon, high) > delta:
        low, high = high, 2 * high
    for _ in range(30):
        middle = (low + high) / 2
        if gaussian_delta(epsilon, middle) > delta:
            low = middle
        else:
            high = middle
    return high * np.sqrt(counts)


page.check(check_least_sigma, least_sigma)

# %% [markdown]
# A common mistake is to take the least noise from the simple bound in the textbook of
# [Dwork and Roth](../../book/references.md),
# $\sigma = \Delta_2 \sqrt{2 \ln(1.25 / \delta)} / \varepsilon$. It is safe for $\varepsilon$ below
# 1, but it adds more noise than is needed, and its proof does not cover larger budgets.


# %%
def textbook_sigma(epsilon, delta, counts):
    return np.sqrt(counts) * np.sqrt(2 * np.log(1.25 / delta)) / epsilon


page.check(check_least_sigma, textbook_sigma)

# %% [markdown]
# ```{solution-end}
# ```

# %% tags=["remove-input", "nbval-ignore-output"]
page.close()

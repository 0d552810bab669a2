"""`public/README.md`: what the users of a synthetic table need to know.

Its two inputs are the contents of `model.npz` and `ledger.json`, so it reveals nothing more.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from privtab.common.markdown import code, prose, table
from privtab.common.strength import certainty, strength_of
from privtab.data.schema.rules import Determines, Never, Order, Rule, Sum
from privtab.data.values.fields import OTHER
from privtab.privacy.ledger import BudgetLedger
from privtab.steward.resolution import columns_table, counted, listing, percent, share_of
from privtab.synthesizers.table_model import Contents, TableModel, contents_of

_MOST_LISTED = 30  # columns, tables or rules in one list; more would not be read
_SHOWN_VALUES = 6  # of a rule


def readme(model: TableModel, record: Mapping[str, Any]) -> str:
    """The Markdown for the users of a release, from its `model` and its ledger's `record`."""
    contents = contents_of(model)
    paragraphs = [
        *_introduction(model, contents, record),
        *_source(),
        *_cautions(),
        *_guarantee(model.ledger, record),
        *_columns(model, contents),
        *_rare_values(model.ledger, contents),
        *_links(contents),
        *_rules(contents),
        *_files(contents),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _introduction(
    model: TableModel, contents: Contents, record: Mapping[str, Any]
) -> Iterator[str]:
    yield "# A synthetic table"
    if model.ledger.experiment:
        yield (
            "**This is an experiment, with no guarantee of privacy. Do not publish or share it.** "
            "Its noise came from a seed, and whoever knows or guesses the seed can remove it."
        )
    yield (
        "`synthetic.csv` holds made-up rows that imitate a real table. privtab measured the real "
        "table, added random errors (*noise*) to every measurement, and built a model from the "
        f"results, by the method {record['method']}. The rows were drawn from that model. They "
        f"describe about {model.noisy_rows:,} real rows, in "
        f"{counted(len(model.fields), 'column')}. That number of rows has noise in it, and so has "
        "every share on this page."
    )
    if model.noisy_rows > round(contents.fitted_rows):
        yield (
            f"About {contents.fitted_rows:,.0f} of the real rows were measured. The others were "
            "set aside at random, for the publisher to check the result."
        )


def _source() -> Iterator[str]:
    """privtab knows none of this, and a file's name or hash could reveal something."""
    yield "## Source and contact"
    yield "The publisher fills this in. If it is blank, ask whoever gave you these files."
    yield _bullets("**Source of the real table:**", "**Whom it covers, and when:**", "**Contact:**")


def _cautions() -> Iterator[str]:
    yield "## How to use it"
    yield (
        "Use it to explore, to write and test code, and to estimate the shares of large groups. "
        "If it has more or fewer rows than the number above, work with shares and not with counts."
    )
    yield _bullets(
        "**Do not treat a row as a person.** Do not match rows to people or to other data. A row "
        "that resembles someone is no evidence about them.",
        "**Do not trust p-values or confidence intervals computed from these rows.** They ignore "
        "the noise and the model's errors, so they show effects that are not real. Drawing more "
        "rows does not help.",
        "**Do not study small groups, rare values or extremes.** They are hidden on purpose. The "
        "largest value here need not be near the real one, and a mean is too low if the real mean "
        "depends on a few very large values.",
        "**Do not conclude that two columns are unrelated.** The model keeps only some "
        "relationships, and it may weaken those.",
        "**Do not trust weighted estimates.** Each real row was counted once, whatever its survey "
        "weight, so shares describe the sample and not the population. A column of weights, strata "
        "or clusters is imitated like any other. It gives at best rough weighted totals, and no "
        "valid standard errors.",
        "**Do not base a decision on it alone.** Ask the publisher to repeat your final analysis "
        "on the real table.",
    )


def _guarantee(ledger: BudgetLedger, record: Mapping[str, Any]) -> Iterator[str]:
    yield "## The guarantee"
    budget = f"epsilon {ledger.epsilon:g} and delta {ledger.delta:.3g}"
    if ledger.experiment:
        yield f"There is none. The noise has the size that a release with {budget} would have."
        return
    yield (
        f"The files in this folder are *differentially private*, with **{budget}**. This means "
        "that they would have been about as likely to come out as they did after this change to "
        f"the real table: **{prose(ledger.neighbours)}**."
    )
    yield (
        "Epsilon limits how much that change can matter, so a smaller epsilon protects better. "
        f"{_strength(ledger.epsilon)} The chance of any outcome may pass that limit by at most "
        "delta. Patterns that many people share are not hidden: they are what the table is for."
    )
    if earlier := len(record["previous"]):
        total = record["total"]
        yield (
            f"Releases of the same people add up. With {counted(earlier, 'earlier release')}, the "
            f"total is **epsilon {total['epsilon']:g} and delta {total['delta']:.3g}**. "
            f"It is for this change: {prose(record['total_neighbours'])}. "
            f"{_strength(total['epsilon'])} `ledger.json` lists the conditions of each release."
        )
    else:
        yield "Releases of the same people add up. The publisher's journal had no earlier one."
    if "total_warning" in record:
        yield prose(record["total_warning"])
    yield "The guarantee has these conditions. What is called public here is not protected."
    yield _bullets(*map(prose, ledger.outside))


def _strength(epsilon: float) -> str:
    return (
        f"At {epsilon:g}, the guarantee is {strength_of(epsilon).name}: someone who knows all the "
        "other rows, and thinks it 50% likely that one more is in the data, can become "
        f"{certainty(epsilon)} sure{' at most' * certainty(epsilon)[0].isdigit()}."
    )


def _columns(model: TableModel, contents: Contents) -> Iterator[str]:
    yield "## The columns"
    withheld = [name for name, field in model.fields.items() if field.withheld]
    for names, reason in (
        (withheld, "on purpose, as identifiers or free text"),
        (model.left_empty, "because no value was common enough to be published"),
    ):
        if names:
            yield f"**Left empty** {reason}: {listing(list(map(code, names)), _MOST_LISTED)}."
    yield (
        "An *exact* value was counted on its own, and so was a *listed* value, which comes from "
        "the publisher's list and may not occur in the real table. The commonest are named first. "
        "Other numbers and dates were counted in ranges called *bins*, and are drawn at random "
        "within a bin, so detail finer than its width means nothing. A real value outside the bins "
        "was counted in the nearest one. To learn how a column is *linked* to the others, its "
        "values were merged into groups. The differences within one group say nothing about the "
        "rest of a row."
    )
    yield columns_table(contents)


def _rare_values(ledger: BudgetLedger, contents: Contents) -> Iterator[str]:
    yield f"## What became {code(OTHER)}"
    common = (each.threshold for each in ledger.charges if each.purpose == "common values")
    threshold = next(common, None)
    if not threshold or not any(OTHER in each.labels for each in contents.columns.values()):
        yield "Nothing. The publisher gave each column's list of values or its bounds."
    else:
        share = min(threshold / contents.fitted_rows, 1)
        yield (
            "Naming a rare value could reveal the people who have it. So, unless the publisher "
            f"listed it, a value is named only if its noisy count reached **{threshold:,} rows**. "
            f"That is {percent(share)} of the rows that were measured. "
            "A value near that size may have fallen on either side, and a column with "
            "very many common values keeps only the commonest. Rarer numbers and dates go into "
            f"bins, and rare text among them is left as a gap. All other rare values are written "
            f"{code(OTHER)}, or are left out if even together they are too few to be seen. A value "
            "that is absent here may well be in the real table."
        )
        shares = {k: share_of(OTHER, v) for k, v in contents.cells.items() if k in contents.columns}
        ranked = sorted(filter(shares.get, shares), key=shares.__getitem__, reverse=True)
        if named := [f"{code(name)} ({percent(shares[name])})" for name in ranked]:
            yield f"The share of {code(OTHER)} is largest in {listing(named, _SHOWN_VALUES)}."
        else:
            yield "No column has enough rare values for their share to be seen."
    if any(OTHER not in x.column.labels and not x.ordered for x in contents.cells.values()):
        yield "In a column of listed values, a real value that is not on the list was ignored."


def _links(contents: Contents) -> Iterator[str]:
    if not contents.tables:
        return
    yield "## The relationships that were measured"
    numbers: dict[tuple[str, ...], list[str]] = {}
    for each in contents.tables:
        numbers.setdefault(tuple(each.groups), []).append(str(each.number))
    shown = list(numbers.items())[:_MOST_LISTED]
    yield (
        "These sets of columns were counted together, so their cross-tables are the most reliable. "
        "Any other relationship is the model's inference from them."
    )
    yield table(
        ["Columns", "`table` in `noisy_tables.csv`"],
        ([" × ".join(map(code, names)), ", ".join(own)] for names, own in shown),
    )
    if more := len(numbers) - len(shown):
        yield f"`noisy_tables.csv` has {more:,} more."


def _rules(contents: Contents) -> Iterator[str]:
    yield "## Rules"
    rules = contents.derived.rules
    if rules:
        yield (
            "The publisher stated these rules as public knowledge. They hold in every synthetic "
            f"row, even if some real rows break them. A missing value or {code(OTHER)} has no "
            "order and no sum, and determines nothing."
        )
        yield _bullets(*map(_rule, rules[:_MOST_LISTED]))
        if rest := rules[_MOST_LISTED:]:
            yield f"`ledger.json` has {len(rest):,} more."
    yield (
        f"No {'other ' * bool(rules)}rule between columns is enforced. Expect some impossible "
        "rows, such as an end before its start, or parts that do not add up to their total."
    )


def _rule(rule: Rule) -> str:
    def any_of(values: tuple[str, ...]) -> str:
        shown = listing([code(each) or "missing" for each in values], _SHOWN_VALUES)
        return f"one of {shown}" if values[1:] else shown

    match rule:
        case Order(columns):
            return f"These are in rising order, or equal: {', '.join(map(code, columns))}."
        case Sum(total, parts):
            return f"{code(total)} is the sum of {', '.join(map(code, parts))}."
        case Determines(source, to):
            return f"Rows with the same {code(source)} have the same {code(to)}."
        case Never(values):
            parts_of_it = (f"{code(name)} is {any_of(own)}" for name, own in values.items())
            return f"There is no row in which {' and '.join(parts_of_it)}."


def _files(contents: Contents) -> Iterator[str]:
    yield "## The files"
    files = {
        "synthetic.csv": "The synthetic rows, in UTF-8",
        "noisy_tables.csv": "The counts that the model was built from, one on each line. Each is "
        "a real count plus noise, so it may be negative. In 19 cases of 20, the real count is "
        "within two `noise_scale` of `count`. Use these when you need a margin of error. They "
        "count only the rows that were measured",
        "model.npz": "The model. `privtab sample model.npz --rows 1000 -o more.csv` draws more "
        "rows, which reveal nothing more",
        "ledger.json": "What each measurement added to epsilon, and the guarantee's conditions",
    }
    if contents.tables is None:
        del files["noisy_tables.csv"]
    yield table(["File", "Holds"], ([code(name), text] for name, text in files.items()))


def _bullets(*items: str) -> str:
    return "\n".join(f"- {item}" for item in items)

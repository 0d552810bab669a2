"""Schemas for the two data sets: their documented categories, and round, plausible bounds."""

from privtab.data.values.domains import Categories, Quantity, Schema


def _listed(values: str) -> Categories:
    return Categories(tuple(values.split()))


CARDIO_SCHEMA: Schema = {
    "age": Quantity(10_000, 25_000),  # days
    "gender": _listed("1 2"),
    "height": Quantity(120, 220),
    "weight": Quantity(30, 200),
    "ap_hi": Quantity(60, 240),
    "ap_lo": Quantity(30, 160),
    "cholesterol": _listed("1 2 3"),
    "gluc": _listed("1 2 3"),
    "smoke": _listed("0 1"),
    "alco": _listed("0 1"),
    "active": _listed("0 1"),
    "cardio": _listed("0 1"),
}

ADULT_SCHEMA: Schema = {
    "age": Quantity(16, 100),
    "workclass": _listed(
        "Private Self-emp-not-inc Self-emp-inc Federal-gov Local-gov State-gov Without-pay "
        "Never-worked"
    ),
    "fnlwgt": Quantity(0, 1_500_000),
    "education": _listed(
        "Preschool 1st-4th 5th-6th 7th-8th 9th 10th 11th 12th HS-grad Some-college Assoc-voc "
        "Assoc-acdm Bachelors Masters Prof-school Doctorate"
    ),
    "marital_status": _listed(
        "Married-civ-spouse Divorced Never-married Separated Widowed Married-spouse-absent "
        "Married-AF-spouse"
    ),
    "occupation": _listed(
        "Tech-support Craft-repair Other-service Sales Exec-managerial Prof-specialty "
        "Handlers-cleaners Machine-op-inspct Adm-clerical Farming-fishing Transport-moving "
        "Priv-house-serv Protective-serv Armed-Forces"
    ),
    "relationship": _listed("Wife Own-child Husband Not-in-family Other-relative Unmarried"),
    "race": _listed("White Asian-Pac-Islander Amer-Indian-Eskimo Other Black"),
    "sex": _listed("Female Male"),
    "capital_gain": Quantity(0, 100_000),
    "capital_loss": Quantity(0, 5_000),
    "hours_per_week": Quantity(0, 100),
    "native_country": _listed(
        "United-States Cambodia England Puerto-Rico Canada Germany Outlying-US(Guam-USVI-etc) "
        "India Japan Greece South China Cuba Iran Honduras Philippines Italy Poland Jamaica "
        "Vietnam Mexico Portugal Ireland France Dominican-Republic Laos Ecuador Taiwan Haiti "
        "Columbia Hungary Guatemala Nicaragua Scotland Thailand Yugoslavia El-Salvador "
        "Trinadad&Tobago Peru Hong Holand-Netherlands"
    ),
    "income": _listed("<=50K >50K"),
}

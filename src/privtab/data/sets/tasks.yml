# Public schemas for the two tasks: their documented categories, and round, plausible bounds.

cardio:
  age: {low: 10000, high: 25000}  # days
  gender: ["1", "2"]
  height: {low: 120, high: 220}
  weight: {low: 30, high: 200}
  ap_hi: {low: 60, high: 240}
  ap_lo: {low: 30, high: 160}
  cholesterol: ["1", "2", "3"]
  gluc: ["1", "2", "3"]
  smoke: ["0", "1"]
  alco: ["0", "1"]
  active: ["0", "1"]
  cardio: ["0", "1"]

adult:
  age: {low: 16, high: 100}
  workclass: [Private, Self-emp-not-inc, Self-emp-inc, Federal-gov, Local-gov, State-gov,
    Without-pay, Never-worked]
  fnlwgt: {low: 0, high: 1500000}
  education: [Preschool, 1st-4th, 5th-6th, 7th-8th, 9th, 10th, 11th, 12th, HS-grad, Some-college,
    Assoc-voc, Assoc-acdm, Bachelors, Masters, Prof-school, Doctorate]
  marital_status: [Married-civ-spouse, Divorced, Never-married, Separated, Widowed,
    Married-spouse-absent, Married-AF-spouse]
  occupation: [Tech-support, Craft-repair, Other-service, Sales, Exec-managerial, Prof-specialty,
    Handlers-cleaners, Machine-op-inspct, Adm-clerical, Farming-fishing, Transport-moving,
    Priv-house-serv, Protective-serv, Armed-Forces]
  relationship: [Wife, Own-child, Husband, Not-in-family, Other-relative, Unmarried]
  race: [White, Asian-Pac-Islander, Amer-Indian-Eskimo, Other, Black]
  sex: [Female, Male]
  capital_gain: {low: 0, high: 100000}
  capital_loss: {low: 0, high: 5000}
  hours_per_week: {low: 0, high: 100}
  native_country: [United-States, Cambodia, England, Puerto-Rico, Canada, Germany,
    Outlying-US(Guam-USVI-etc), India, Japan, Greece, South, China, Cuba, Iran, Honduras,
    Philippines, Italy, Poland, Jamaica, Vietnam, Mexico, Portugal, Ireland, France,
    Dominican-Republic, Laos, Ecuador, Taiwan, Haiti, Columbia, Hungary, Guatemala, Nicaragua,
    Scotland, Thailand, Yugoslavia, El-Salvador, Trinadad&Tobago, Peru, Hong, Holand-Netherlands]
  income: ["<=50K", ">50K"]

# A draft is made from private rows: each entry may describe a single person.
# Replace the entries by public knowledge, or delete them to have them learned under the budget.
# Then set `public: true`. Until then, a release skips every entry that has bounds or values.
format: 1
public: false
columns:
  name: {kind: identifier}
  weight: {kind: number, low: 34.7, high: 96.6, missing: true, decimals: 1, suffix: ' kg',
    padded: true, gap: '?'}
  income: {kind: number, low: 0, high: 982000, missing: false, decimals: 0, thousands: ','}
  price: {kind: number, low: 2.99, high: 199.99, missing: false, decimals: 2, prefix: $}
  visit: {kind: date, low: '2023-01-01', high: '2024-11-29', missing: true, pattern: '%d/%m/%Y'}
  seen: {kind: date, low: '2023-01-01 11:00:00', high: '2024-11-29 17:00:00', missing: false,
    pattern: '%Y-%m-%dT%H:%M:%S+09:00'}
  start: {kind: date, low: '08:00:00', high: '17:45:00', missing: false, pattern: '%H:%M'}
  job:
    kind: category
    values: ['clerk, senior', nurse, pilot, 教師]
    missing: true
  ill:
    kind: category
    values: ['no', 'yes']
    missing: false

# A draft is made from private rows: its bounds and values may describe single people.
# Replace them by public knowledge, or delete them to have them learned under the budget.
# Then set `public: true`. Until then, only the kinds and formats are used.
format: 1
public: false
columns:
  id: {kind: identifier}
  visit: {kind: date, low: '2024-01-02 03:49:00', high: '2024-12-30 06:32:00', missing: false,
    pattern: '%d/%m/%Y %H:%M'}
  ward:
    kind: category
    values: ['01101', '13101']
    missing: false
  bill: {kind: number, low: 1113, high: 4812, missing: true, decimals: 0, thousands: ',',
    suffix: 円, gap: '?'}
  ill:
    kind: category
    values: ['no', 'yes']
    missing: false

format: 2
public: true
columns:
  sex:
    kind: category
    values: [f, m]
    missing: false
  admitted: {kind: date, low: '2024-01-01', high: '2024-12-31', missing: false, pattern: '%Y-%m-%d'}
rules:
- order: [admitted, discharged]
- sum:
    total: total
    parts: [room, drugs]
- never: {sex: m, ward: maternity}
- determines: {from: ward, to: floor}

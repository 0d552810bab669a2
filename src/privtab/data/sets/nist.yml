# NIST's data dictionary as a schema, in the files' order. N means "not applicable".
# Nothing here may be narrowed to fit the rows.
public: true
columns:
  PUMA: {kind: category, values: [01-01301, 06-07502, 06-08507, 08-00803, 13-04600, 17-03529,
    17-03531, 19-01700, 24-01004, 26-02702, 28-01100, 29-01901, 30-00600, 32-00405, 36-03710,
    36-04010, 38-00100, 40-00200, 51-01301, 51-51255]}
  AGEP: {kind: number, low: 0, high: 99, decimals: 0}
  SEX: {kind: category, values: [1, 2]}
  MSP: {kind: category, values: [N, 1, 2, 3, 4, 5, 6]}
  HISP: {kind: category, values: [0, 1, 2, 3, 4]}
  RAC1P: {kind: category, values: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
  NOC: {kind: number, low: 0, high: 19, decimals: 0, gap: N, missing: true}
  NPF: {kind: number, low: 2, high: 20, decimals: 0, gap: N, missing: true}
  HOUSING_TYPE: {kind: category, values: [1, 2, 3]}
  OWN_RENT: {kind: category, values: [0, 1, 2]}
  # NIST's sample reports give the density of each area.
  DENSITY: {kind: category, values: [16.3, 73.0, 90.7, 2674.3, 2731.2, 3305.1, 3393.2, 3572.3,
    3670.4, 4187.9, 4817.2, 5434.8, 7990.5, 11162.8, 11171.6, 11224.3, 15097.5, 33632.6, 50441.6,
    52864.7]}
  # The dictionary lists no codes, and the list beside NIST's files was made from the rows.
  INDP: {kind: category}
  INDP_CAT: {kind: category, values: [N, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
    17, 18]}
  EDU: {kind: category, values: [N, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}
  PINCP: {kind: number, low: -9000, high: 1341000, decimals: 0, gap: N, missing: true}
  PINCP_DECILE: {kind: category, values: [N, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
  POVPIP: {kind: number, low: 0, high: 501, decimals: 0, gap: N, missing: true}
  DVET: {kind: category, values: [N, 1, 2, 3, 4, 5, 6]}
  DREM: {kind: category, values: [N, 1, 2]}
  DPHY: {kind: category, values: [N, 1, 2]}
  DEYE: {kind: category, values: [1, 2]}
  DEAR: {kind: category, values: [1, 2]}
  PWGTP: {kind: number, low: 1, high: 9999, decimals: 0}
  WGTP: {kind: number, low: 0, high: 9999, decimals: 0}

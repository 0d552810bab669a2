# What the generated Japan is made from. All but the divisions are published figures.
#
# 出典：総務省統計局「令和2年国勢調査」（政府統計の総合窓口 e-Stat）を加工して作成.
# Processed from the 2020 Population Census, Statistics Bureau of Japan, through e-Stat.

# In the order of their codes: people, municipalities (each ward of a large city counts as one),
# and percent aged 65 or over.
prefectures:
  Hokkaido: [5_224_614, 188, 32.1]
  Aomori: [1_237_984, 40, 33.7]
  Iwate: [1_210_534, 33, 33.6]
  Miyagi: [2_301_996, 39, 28.1]
  Akita: [959_502, 25, 37.5]
  Yamagata: [1_068_027, 35, 33.8]
  Fukushima: [1_833_152, 59, 31.7]
  Ibaraki: [2_867_009, 44, 29.7]
  Tochigi: [1_933_146, 25, 29.1]
  Gumma: [1_939_110, 35, 30.2]
  Saitama: [7_344_765, 72, 27.0]
  Chiba: [6_284_480, 59, 27.6]
  Tokyo: [14_047_594, 62, 22.7]
  Kanagawa: [9_237_337, 58, 25.6]
  Niigata: [2_201_272, 37, 32.8]
  Toyama: [1_034_814, 15, 32.6]
  Ishikawa: [1_132_526, 19, 29.8]
  Fukui: [766_863, 17, 30.6]
  Yamanashi: [809_974, 27, 30.8]
  Nagano: [2_048_011, 77, 32.0]
  Gifu: [1_978_742, 42, 30.4]
  Shizuoka: [3_633_202, 43, 30.1]
  Aichi: [7_542_415, 69, 25.3]
  Mie: [1_770_254, 29, 29.9]
  Shiga: [1_413_610, 19, 26.3]
  Kyoto: [2_578_087, 36, 29.3]
  Osaka: [8_837_685, 72, 27.6]
  Hyogo: [5_465_002, 49, 29.3]
  Nara: [1_324_473, 39, 31.7]
  Wakayama: [922_584, 30, 33.4]
  Tottori: [553_407, 19, 32.3]
  Shimane: [671_126, 19, 34.2]
  Okayama: [1_888_432, 30, 30.3]
  Hiroshima: [2_799_702, 30, 29.4]
  Yamaguchi: [1_342_059, 19, 34.6]
  Tokushima: [719_559, 24, 34.2]
  Kagawa: [950_244, 17, 31.8]
  Ehime: [1_334_841, 20, 33.2]
  Kochi: [691_527, 34, 35.5]
  Fukuoka: [5_135_214, 72, 27.9]
  Saga: [811_442, 20, 30.6]
  Nagasaki: [1_312_317, 21, 33.0]
  Kumamoto: [1_738_301, 49, 31.4]
  Oita: [1_123_852, 18, 33.3]
  Miyazaki: [1_069_576, 26, 32.6]
  Kagoshima: [1_588_256, 43, 32.5]
  Okinawa: [1_467_480, 41, 22.6]

# Men, then women, of known age, by five years up to 85 and over.
thousands_by_age:
  - [2311, 2607, 2742, 2880, 3018, 3074, 3297, 3697, 4189,
     4863, 4277, 3865, 3593, 3910, 4249, 3093, 2196, 1897]
  - [2205, 2482, 2608, 2737, 2913, 2958, 3188, 3615, 4102,
     4787, 4263, 3902, 3704, 4165, 4763, 3838, 3101, 4124]

# Percent of men, then women, of known labour status, from ages 15-19 on.
employed:
  - [15.5, 69.1, 90.3, 92.4, 92.9, 93.1, 92.7, 91.9, 90.6, 82.2, 60.2, 42.9, 25.9, 15.8, 8.2]
  - [15.8, 70.3, 82.5, 75.9, 75.4, 78.4, 79.5, 77.7, 73.2, 60.4, 40.5, 26.5, 14.7, 7.8, 2.9]
unemployed:
  - [1.3, 4.8, 5.1, 4.4, 4.0, 3.6, 3.6, 3.7, 3.7, 4.2, 3.3, 1.6, 0.8, 0.3, 0.1]
  - [0.9, 3.9, 4.1, 3.2, 2.6, 2.4, 2.5, 2.5, 2.1, 1.8, 0.9, 0.4, 0.2, 0.1, 0.0]

# How a parent of n people is divided. These were fitted by eye to published areas.
divisions:
  town:
    children: 0.080  # about children × n^growth of them,
    growth: 0.66
    scatter: 0.45  # times a log-normal factor with this sigma
    unevenness: 0.9  # the gamma shape of their sizes; smaller is more uneven
    empty: 0.03  # the share in which nobody lives
    variation: 0.38  # a child of 500 people has a log mix this far from its parent's
    ageing: 0.13  # how much older the smaller siblings are
  block:
    {children: 0.140, growth: 0.66, scatter: 0.55, unevenness: 1.3, empty: 0.08, variation: 0.30,
     ageing: 0.0}
  municipality:  # their number is published
    {children: 0, growth: 0, scatter: 0, unevenness: 0.85, empty: 0, variation: 0.42, ageing: 0.10}

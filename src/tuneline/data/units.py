"""What is written around a number: currencies, words of magnitude, and units that convert."""

CURRENCY_CODES = (
    "usd eur gbp inr chf cad aud nzd sek nok dkk isk pln czk huf ron bgn rub uah try brl mxn ars "
    "clp cop pen zar ngn kes egp aed sar qar ils pkr bdt lkr idr myr sgd hkd twd krw thb vnd php "
    "kwd bhd omr jod iqd irr lbp dzd tnd mad ghs tzs ugx rwf etb xof xaf zmw bwp mur npr mmk khr "
    "kzt uzs azn amd gel byn mdl rsd hrk mkd bam uyu pyg bob crc dop gtq hnl jmd ttd ves"
)
# Spellings of one currency share a name. Any sign that Unicode calls a currency is one too.
CURRENCIES = {
    **{code: code for code in CURRENCY_CODES.split()},
    **dict.fromkeys(["$", "us$", "$us", "u$s", "usd$", "dollar", "dollars"], "usd"),
    **dict.fromkeys(["€", "euro", "euros"], "eur"),
    **dict.fromkeys(["₹", "rs", "rupees"], "inr"),
    **dict.fromkeys(["₽", "руб"], "rub"),  # noqa: RUF001
    **dict.fromkeys(["¥", "円", "元", "jpy", "cny", "rmb"], "¥"),
    **dict.fromkeys(["fr", "sfr"], "chf"),
    **{"£": "gbp", "r$": "brl", "zł": "pln", "kč": "czk", "₩": "krw", "원": "krw", "₺": "try"},
    **{"tl": "try", "rp": "idr", "rm": "myr", "kr": "kr", "lei": "ron", "грн": "uah", "ksh": "kes"},
    **{"tk": "bdt", "s/": "pen", "bs": "bob", "dh": "mad", "₦": "ngn", "₱": "php", "฿": "thb"},
    **{"₫": "vnd", "₴": "uah", "₪": "ils", "৳": "bdt", "лв": "bgn"},
}

_MAGNITUDE_WORDS = {
    1e3: "k thousand thousands tsd tausend mille mila duizend tusen tys tis ezer bin ribu rb "
    "nghìn тыс тис 千 천 ألف",
    1e4: "万 萬 만",
    1e5: "lakh lakhs lac lacs",
    1e6: "m mn mln mio mill million millions millionen millón millones milhão milhões milione "
    "milioni miljoen miljoner millió milyon juta jt triệu млн 百万 مليون",
    1e7: "cr crore crores",
    1e8: "億 亿 억",
    1e9: "b bn bln billion billions mrd mld milliarde milliarden milliard milliards miliardi "
    "miljard milyar miliar bilhão bilhões milliárd tỷ млрд مليار",
    1e12: "tn trn trillion трлн 兆",
}
MAGNITUDES = {word: size for size, words in _MAGNITUDE_WORDS.items() for word in words.split()}
# After an amount of money, these are no metres, litres or tonnes.
MONEY_MAGNITUDES = {"l": 1e5, "mm": 1e6, "t": 1e12}

_SIZES: dict[str, dict[float, str]] = {
    "time": {
        0.001: "ms",
        1: "s sec secs second seconds sek 秒",
        60: "min mins minute minutes minuten minutos мин 分",
        3600: "h hr hrs hour hours std stunden horas ч 時間 小时",
        86_400: "d day days",
        604_800: "wk wks week weeks",
        2_629_800: "mo month months",
        31_557_600: "y yr yrs year years",
    },
    "mass": {
        1e-6: "mg",
        0.001: "g gr gram grams",
        0.028349523125: "oz",
        0.45359237: "lb lbs pound pounds",
        1: "kg kgs",
        6.35029318: "stone",
        1000: "t tonne tonnes",
    },
    "length": {
        0.001: "mm",
        0.01: "cm",
        0.0254: "in inch inches",
        0.3048: "ft foot feet",
        1: "m meter meters metre metres",
        1000: "km kms",
        1609.344: "mi mile miles",
    },
    "area": {0.09290304: "ft2 sqft", 1: "m2 sqm qm", 4046.8564224: "acre acres", 1e4: "ha"},
    "volume": {0.001: "ml cc", 0.01: "cl", 1: "l liter liters litre litres"},
    "speed": {1: "km/h kmh kph kmph", 1.609344: "mph", 3.6: "m/s"},
    "memory": {2**10: "kb", 2**20: "mb", 2**30: "gb", 2**40: "tb"},
}
UNITS = {
    name: (dimension, float(size))
    for dimension, sizes in _SIZES.items()
    for size, names in sizes.items()
    for name in names.split()
}


def conversion(written: str, wanted: str) -> float | None:
    """What to multiply by, to have an amount of one unit in another. None if that is unknown."""
    if written == wanted:
        return 1.0
    if wanted not in UNITS:
        return None
    dimension, size = UNITS[wanted]
    if dimension == "time" and written == "m":
        written = "min"
    if written in UNITS and UNITS[written][0] == dimension:
        return UNITS[written][1] / size
    return None

"""Parse dates and times in their usual formats."""

from collections.abc import Collection
from datetime import date

import polars as pl

from tablesurvey.tasks.ingest.inference.column import place_among_distinct

DATE_ORDERS = ("day", "month", "year")  # what comes first in 01/02/03
# Two-digit years mean this year and the 99 after it, unless the column shows otherwise.
FIRST_YEAR = 1940
FIRST_EXPIRY_YEAR = 1980  # for dates that may well lie decades ahead
MANY_TEXTS = 10_000  # more than the days of a usual column
MICROS_PER_DAY = 86_400_000_000
SPREADSHEET_DAYS = (18_264, 73_050)  # 1950 to 2100
SPREADSHEET_DAY_OF_1970 = 25_569

_MONTH_NAMES = (
    "jan january januar jänner janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar févr fév février febrero febbraio fev fevereiro februari",
    "mar march mär märz mrz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
_MONTHS = {name: str(n) for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# Only abbreviations with one common meaning. IST, for one, is Indian, Irish or Israeli.
_ZONE_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2},
    **{"eest": 3, "jst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4, "cst": -6, "cdt": -5},
    **{"mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
}

_CLOCK = (
    r"(?P<hour>[0-9]{1,2})(?:[:.](?P<minute>[0-5][0-9])"
    r"(?:[:.](?P<second>[0-5][0-9]|60)(?:[.,:](?P<fraction>[0-9]{1,9}))?)?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)?"
)
_ZONE = (
    rf" ?(?P<zone>{'|'.join(_ZONE_HOURS)})?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{1,2}?):?(?P<zone_minute>[0-5][0-9])?)?"
    r"(?: utc| ?\(.*\)|\[.*\])?"
)
_TIMESTAMP = (
    r"^(?P<a>[0-9]{1,4}|\p{L}{3,10})(?P<mark>[-/., ]*)(?P<b>[0-9]{1,2}|\p{L}{3,10})"
    r"(?P<mark_2>[-/., ]*)(?P<c>[0-9]{4}|[0-9]{1,2})\.?"
    rf"(?:(?:t|,? +(?:at |- )?|:|_){_CLOCK})?{_ZONE}$"
)
# A quarter or a month stands for its first day.
_WHOLE_QUARTERS = tuple(
    (rf"^([0-9]{{4}})[-: ]?q{n}$|^q{n}[-/ ]([0-9]{{4}})$", f"${{1}}${{2}}-{3 * n - 2:02}-01")
    for n in range(1, 5)
)
_WHOLE_MONTHS = (
    (r"^(\p{L}{3})-([0-9]{2})$", "01-${1}-${2}"),  # how Excel shows a month
    (r"^((?:1[89]|2[01])[0-9]{2})[-/m]([0-9]{2}|\p{L}{3,10})$", "${1}-${2}-01"),
    (
        r"^(?:([0-9]{1,2})/|([0-9]{2})-|(\p{L}{3,10})[-. ]+)((?:19|20)[0-9]{2})$",
        "${4}-${1}${2}${3}-01",
    ),
)
# Other formats, rewritten to three fields and a clock.
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", ""),
    (r"([0-9])(?:st|nd|rd|th|er)\b(?: of)?| de\b", "${1}"),
    (r"^([0-9]{4}) ?[年년] ?([0-9]{1,2}) ?[月월] ?([0-9]{1,2}) ?[日일]", "${1}-${2}-${3}"),
    (r"^(\p{L}+ +[0-9]{1,2}) ([0-9]{2}:.*) ([0-9]{4})$", "${1} ${3} ${2}"),
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})t([0-9]{2})([0-9]{2})", "${1}-${2}-${3} ${4}:${5}:"),
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})( [0-9]{1,2}:)", "${1}-${2}-${3}${4}"),
    *_WHOLE_QUARTERS,
    *_WHOLE_MONTHS,
)
# A spreadsheet holds 25 hours as 1 January 1900, 01:00.
_DURATION = (
    r"^(?:(?P<sign>-)|(?P<days>[0-9]{1,5}) days?,? |1900-01-(?P<day_of_1900>[0-9]{2}) )?"
    r"(?P<hour>[0-9]{1,6}):(?P<minute>[0-5][0-9]):(?P<second>[0-5][0-9](?:\.[0-9]+)?)$"
)
_DIGITS_ONLY = r"^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[ 0-9:]*$"  # needs no rewriting
_CLOCK_ONWARDS = r" [0-9]{1,2}:[0-9]{2}.*$"
_ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,9})?"
_WHOLE_SECONDS = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
_ISO_FORMATS = {
    f"{_ISO_DATE}$": "%Y-%m-%d",
    f"{_ISO_DATE} (?:[01][0-9]|2[0-3]):[0-9]{{2}}$": "%Y-%m-%d %H:%M",
    # Polars reads a layout without a fraction seven times as fast.
    **{f"{_ISO_DATE}{t}{_WHOLE_SECONDS}$": f"%Y-%m-%d{t}%H:%M:%S" for t in "T "},
    **{f"{_ISO_DATE}{t}{_ISO_CLOCK}$": f"%Y-%m-%d{t}%H:%M:%S%.f" for t in "T "},
    **{
        f"{_ISO_DATE}{t}{_ISO_CLOCK}(?:Z|[+-][0-9:]{{2,5}})$": f"%Y-%m-%d{t}%H:%M:%S%.f%#z"
        for t in "T "
    },
}


def parse_dates(text: pl.Series, first_year: int = FIRST_YEAR) -> pl.DataFrame:
    """Each text as a timestamp under each of `DATE_ORDERS`, in UTC if `zoned`, or else null.

    `dotted` marks 01.02.2024, `short_year` a year of two digits, `loose` 1-3-19, and `serial` a
    spreadsheet's day number.
    """
    if (read := _parse_iso(text)) is not None:
        return read
    if len(text) > MANY_TEXTS and text.head(MANY_TEXTS).str.contains(_CLOCK_ONWARDS).any():
        return _by_day_and_clock(text, first_year)
    return _parse_whole(text, first_year)


def _parse_iso(text: pl.Series) -> pl.DataFrame | None:
    """None unless all the texts have one form of ISO 8601."""
    first = text.drop_nulls().head(1)
    for pattern, layout in _ISO_FORMATS.items():
        if first.str.contains(pattern).all() and text.str.contains(pattern).all():
            timestamps = text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            return pl.DataFrame(
                dict.fromkeys(DATE_ORDERS, timestamps.dt.replace_time_zone(None))
            ).with_columns(
                zoned=pl.lit("z" in layout),
                dotted=False,
                short_year=False,
                loose=False,
                serial=False,
            )
    return None


def _by_day_and_clock(text: pl.Series, first_year: int) -> pl.DataFrame:
    """Timestamps all differ, but their days recur and so do their clocks: parse each once."""
    clocks = text.str.extract(_CLOCK_ONWARDS, 0)
    (days, of_day), (times, of_time) = (
        place_among_distinct(text.str.strip_suffix(clocks)),
        place_among_distinct(clocks),
    )
    midnights = _parse_whole(days["raw"] + " 00:00", first_year)[of_day]
    in_1970 = "1970-01-01" + times["raw"]
    if (timed := _parse_iso(in_1970)) is None:
        timed = _parse_whole(in_1970, first_year)
    shifts, zoned = timed.select(pl.col("year") - pl.datetime(1970, 1, 1), "zoned")[of_time]
    read = midnights.with_columns(pl.col(DATE_ORDERS) + shifts, zoned=zoned)
    unread = read.select(pl.all_horizontal(pl.col(DATE_ORDERS).is_null())).to_series()
    if not len(rest := (unread & text.is_not_null()).arg_true()):
        return read
    whole = _parse_whole(text.gather(rest), first_year)
    return pl.DataFrame([column.scatter(rest, whole[column.name]) for column in read])


def _parse_whole(text: pl.Series, first_year: int) -> pl.DataFrame:
    days = text.str.extract(r"^([0-9]{5}(?:\.[0-9]+)?)$").cast(pl.Float64)
    serials = from_spreadsheet_days(days.set(~days.is_between(*SPREADSHEET_DAYS), None))
    if not text.str.contains(_DIGITS_ONLY).all():
        text = text.str.normalize("NFKC").str.to_lowercase()
        for pattern, replacement in _REWRITES:
            text = text.str.replace_all(pattern, replacement)
    read = _timestamps(text.str.extract_groups(_TIMESTAMP).struct.unnest(), first_year)
    return read.with_columns(pl.col(DATE_ORDERS).fill_null(serials), serial=serials.is_not_null())


def months_spanned(text: pl.Expr) -> pl.Expr:
    """3 for a date written as a quarter, 1 for a month, and 0 for a day."""
    quarter, month = (
        text.str.to_lowercase().str.contains("|".join(pattern for pattern, _ in rewrites))
        for rewrites in (_WHOLE_QUARTERS, _WHOLE_MONTHS)
    )
    return pl.when(quarter).then(3).when(month).then(1).otherwise(0)


def from_spreadsheet_days(days: pl.Series) -> pl.Series:
    seconds = ((days - SPREADSHEET_DAY_OF_1970) * 86_400).round().cast(pl.Int64)
    return (seconds * 1_000_000).cast(pl.Datetime("us"))


def first_year_of(dates: Collection[date], *, past: bool) -> int:
    """Where the century of two-digit years starts, given the dates as read from `FIRST_YEAR`.

    If some lie in the future, the years are kept in one run: 28 to 87 is not cut at 40. With
    `past`, as for births, none may stay in the future.
    """
    today = date.today()
    future = [day.year for day in dates if day > today]
    if not future:
        return FIRST_YEAR
    years = sorted({day.year for day in dates})
    steps = zip([years[-1] - 100, *years], years, strict=False)
    _, start = max(steps, key=lambda step: step[1] - step[0])
    if start == years[0]:
        first = FIRST_YEAR
    else:
        # The run starts after its widest break, in the century that holds most of its years.
        first = start if 2 * years.index(start) < len(years) else start - 100
    return min(first, min(future) - 100) if past else first


def parse_times(text: pl.Series) -> pl.DataFrame:
    """Each text as a time of day. A bare 18.30 is a number, but 18.30.00 is a time."""
    pattern = f"^{_CLOCK}(?:z|utc|gmt|\\+00(?::?00)?)?$"
    fields = text.str.to_lowercase().str.extract_groups(pattern).struct.unnest()
    marked = pl.col("second").is_not_null() | pl.col("half").is_not_null() | pl.col("colon")
    # With dots, one-digit hours are more often version numbers.
    padded = pl.col("colon") | pl.col("half").is_not_null() | (pl.col("hour").str.len_bytes() == 2)
    micros = pl.when(pl.col("hour").is_not_null()).then(_clock_micros())
    nanos = pl.when(marked & padded & (micros < MICROS_PER_DAY)).then(micros * 1000)
    return fields.with_columns(colon=text.str.contains(":")).select(time=nanos.cast(pl.Time))


def parse_durations(text: pl.Series) -> pl.DataFrame:
    """Each text such as 37:05:00 in seconds. 37:05 is none: it may be hours or minutes."""
    fields = text.str.extract_groups(_DURATION).struct.unnest()
    hours = pl.col("hour").cast(pl.Int64) + 24 * (_whole("days") + _whole("day_of_1900"))
    seconds = (hours * 60 + _whole("minute")) * 60 + pl.col("second").cast(pl.Float64)
    return fields.select(duration=pl.when(pl.col("sign") == "-").then(-seconds).otherwise(seconds))


def _timestamps(fields: pl.DataFrame, first_year: int) -> pl.DataFrame:
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    a_named, b_named = a.str.contains(r"^\D"), b.str.contains(r"^\D")
    year_first = ~a_named & (a.str.len_bytes() == 4)
    short_year = ~year_first & (c.str.len_bytes() == 2)
    mark, mark_2 = pl.col("mark"), pl.col("mark_2")
    # 1.2.10 is a version and 1 2 10 a list, so a short year needs slashes, dashes or padding.
    padded = (a.str.len_bytes() == 2) & (b.str.len_bytes() == 2) & (mark == ".")
    numeric = (mark == mark_2) & (
        mark.is_in(["/", "-"]) | (mark.is_in([".", ". ", " "]) & ~short_year) | padded
    )
    well_formed = (a_named | b_named | numeric) & (year_first | (c.str.len_bytes() > 1))
    clock = _clock_micros()
    hour_alone = (
        pl.col("hour").is_not_null() & pl.col("minute").is_null() & pl.col("half").is_null()
    )
    parts = fields.select(
        *(field.replace(_MONTHS).cast(pl.Int64, strict=False) for field in (a, b, c)),
        fixed=pl.when(year_first)
        .then(pl.lit("year"))
        .when(a_named)
        .then(pl.lit("month"))
        .when(b_named)
        .then(pl.lit("day")),
        shift=pl.when(well_formed & (~hour_alone | year_first) & (clock <= MICROS_PER_DAY)).then(
            clock - _zone_micros()
        ),
        zoned=pl.col("zone").is_not_null() | pl.col("sign").is_not_null(),
        dotted=mark.str.starts_with("."),
        short_year=short_year,
        loose=short_year & (mark == "-") & (a.str.len_bytes() + b.str.len_bytes() < 4),
    )
    read = parts.with_columns(
        day=_date(c, b, a, first_year),
        month=_date(c, a, b, first_year),
        year=_date(a, b, c, first_year),
    )
    fixed = pl.coalesce(pl.when(pl.col("fixed") == order).then(order) for order in DATE_ORDERS)
    free = {
        "day": pl.col("day"),
        "month": pl.col("month"),
        "year": pl.when("short_year").then("year"),
    }
    shift = pl.duration(microseconds="shift")
    return read.select(
        *(
            (pl.when(pl.col("fixed").is_null()).then(free[order]).otherwise(fixed) + shift).alias(
                order
            )
            for order in DATE_ORDERS
        ),
        "zoned",
        "dotted",
        "short_year",
        "loose",
    )


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr, first_year: int) -> pl.Expr:
    full_year = pl.when("short_year").then(first_year + (year - first_year) % 100).otherwise(year)
    # `pl.date` raises on 30 February, so count from the first and see whether the month holds.
    valid = (full_year >= 1000) & month.is_between(1, 12) & day.is_between(1, 31)
    first = pl.datetime(pl.when(valid).then(full_year), pl.when(valid).then(month), 1)
    timestamp = first + pl.duration(days=day - 1)
    return pl.when(timestamp.dt.day() == day).then(timestamp)


def _whole(field: str) -> pl.Expr:
    return pl.col(field).cast(pl.Int64).fill_null(0)


def _clock_micros() -> pl.Expr:
    afternoon = (pl.col("half") == "p").cast(pl.Int64) * 12
    hour = pl.coalesce(_whole("hour") % 12 + afternoon, _whole("hour"))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    micros = ((hour * 60 + _whole("minute")) * 60 + _whole("second")) * 1_000_000 + fraction
    return pl.when((_whole("hour") <= 12) | (hour == _whole("hour"))).then(micros)


def _zone_micros() -> pl.Expr:
    named = pl.col("zone").replace_strict(_ZONE_HOURS, default=0, return_dtype=pl.Int64)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return (named * 60 + sign * (_whole("zone_hour") * 60 + _whole("zone_minute"))) * 60_000_000

"""Python reprs and their JSON values, on which Holon's parser and Halo's must agree."""

PRINTED_VALUES = {
    "nan": None,
    "NaT": None,
    "np.True_": True,
    "np.False_": False,
    "inf": "Infinity",
    "-inf": "-Infinity",
    "np.float64(inf)": "Infinity",
    "np.int64(7)": 7,
    "np.uint8(7)": 7,
    "np.str_('a')": "a",
    "array([1, 2], dtype=int32)": [1, 2],
    "Decimal('-2.50')": -2.5,
    "Decimal('NaN')": None,
    "Decimal('Infinity')": "Infinity",
    "Decimal128('12')": 12,
    "UUID('0-1')": "0-1",
    "ObjectId('65a1')": "65a1",
    "PosixPath('/a')": "/a",
    "IPv4Network('10.0.0.0/8')": "10.0.0.0/8",
    "bytearray(b'hi')": "aGk=",
    "set()": [],
    "frozenset({'b', 'a'})": ["a", "b"],
    "deque([1], maxlen=5)": [1],
    "OrderedDict([('a', 1)])": {"a": 1},
    "Counter({'a': 2})": {"a": 2},
    "Row(id=7, at=datetime.date(2026, 7, 1))": {"id": 7, "at": "2026-07-01"},
    "Timestamp('2026-07-01 00:00:00+0000', tz='UTC')": "2026-07-01T00:00:00+00:00",
    "Timestamp('2026-07-01 00:00:00.123456789')": "2026-07-01T00:00:00.123456789",
    "datetime.datetime(2026, 7, 1, 0, 0, tzinfo=<UTC>)": "2026-07-01T00:00:00+00:00",
    "datetime.datetime(2026, 7, 1, 0, 0, tzinfo=tzutc())": "2026-07-01T00:00:00+00:00",
    "datetime.datetime(2026, 7, 1, 0, 0, tzinfo=<DstTzInfo 'CET' CEST+2:00:00 DST>)": (
        "2026-07-01T00:00:00+02:00"
    ),
    "datetime.datetime(2026, 1, 1, 0, 0, tzinfo=zoneinfo.ZoneInfo(key='Europe/Oslo'))": (
        "2026-01-01T00:00:00+01:00"
    ),
    "datetime.time(1, 0, tzinfo=psycopg2.tz.FixedOffsetTimezone(offset=60, name=None))": (
        "01:00:00+01:00"
    ),
    # A call that neither knows is its text, since its first argument may not be its value.
    **{
        call: call
        for call in [
            "array('i', [1, 2])",
            "Fraction(1, 3)",
            "Money('5', 'EUR')",
            "Celsius(20)",
            "range(0, 5)",
            "tensor([1.5])",
            "np.timedelta64(5, 'D')",
            "Timedelta('1 days 00:00:00')",
            "Binary(b'a', 4)",
            "datetime.datetime(2026, 7, 1, 0, 0, tzinfo=tzlocal())",
        ]
    },
}

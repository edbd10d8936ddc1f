"""What one line of a program's output reports: an error, the outcome of a run, or neither.

One rule serves every program. A line is an error if it is labelled as one, and the label is the
first in it and stands where labels do: at its start, after a time, place or name, or at its end.
A line that only mentions an error has none. A line of JSON or logfmt is judged by its level alone.
"""

import re

import orjson

from halo_format._text.outlines.part import LONGEST_LINE

CLUES = (
    "err", "fail", "fatal", "panic", "exception", "crit", "severe", "emerg", "not ok", "pass",
    "●", "×", "✕", "✗", "✘", "❌", r"\*\*\*", "undefined ref", "no such file", "denied",
    "not found", "segmentation", "exit ", " tests? in ", "problem", "success", r"\ne[ 0-9]",
    r"\nok ", "z e ", "z ok ", "--> ", r':[0-9]+:(?:0|[1-9][0-9]*): (?!warn|note)',
    'level": ?[56]0', "alert", "killed", "core dumped", r"\nconflict ", r"\n(?:e: |f[0-9]{4} )",
)  # fmt: skip
"""In lower case, every line that reports something matches one, so no other need be looked at."""

TIME = re.compile(r"(?<![\d:])\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
DATE_WORDS = (
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Mon",
    "Tue", "Wed", "Thu", "Fri", "Sat", "Sun",
)  # fmt: skip
_RUNNER_S_TIME = re.compile(r"(?:[^\t]*\t[^\t]*\t)?\d{4}-\d\d-\d\dT[\d:.]+Z ")

_OPENS_MESSAGE = r"(?:^\s*|(?<=[:\]|\d\"-] )|(?<=[Ff]atal )|(?<=Uncaught ))"
_IS_NO_CODE = r"(?=.*\w)(?!(?:null|None|nil|false)$)(?!.*[,;{(]$)"
_EXCEPTION = r"[\w$.]{0,120}(?:Error|Exception)"
_LABELS = [
    # A level, in capitals or brackets.
    r"(?<![\w./=\"'`-])(?<!::)(?:ERR(?:OR?)?|FATAL|CRIT(?:ICAL)?|SEVERE|PANIC|FAIL(?:ED|URE(?=[:!]))?)"
    r"(?![\w/=\"'`-]|\.\w|: +0(?:,|$)|\]$)",
    r"(?<![\w\])])\[(?:\w*:)?(?:error|crit|emerg|fatal) *\]",
    r"^[EF]\d{4} |^(?:[Ee]|fail|crit): |(?<===)ERROR:|\*\*\* ?Failed",
    rf"{_OPENS_MESSAGE}Failed (?:to |example:|asserting )",
    # A level in small letters, right after the time.
    r"(?<=\d\d:\d\d)(?:[.,]\d+)?(?:Z|[+-][\d:]+)?\s+(?:error|fatal)\s",
    # `error:`, `error[E0308]:`, `error TS2304:`, and an exception.
    rf"{_OPENS_MESSAGE}(?:[Ee]rror|[Ff]atal|panic)(?:\[\w+\]| [A-Z]+\d+)?:(?:$| +{_IS_NO_CODE}\S)",
    rf"{_OPENS_MESSAGE}{_EXCEPTION}(?: \[\w+\])?: {_IS_NO_CODE}\S",
    # Source code has such words too, but not in these places.
    rf"^{_EXCEPTION}: \S+ |(?<=[\d)]: )(?:fatal )?error(?: [A-Z]+\d+)?: \S+ ",
    r"^(?:\w+\.)+[A-Z]\w*(?:Error|Exception)$|^Exception in thread ",
    rf"^\S+:\d+:in .*\({_EXCEPTION}\)$",
    r"^(?:npm error |error (?=[A-Z])|\w* ?Error (?:at|in|response) |\s+\d+:\d+ +error )",
    # The marks of test runners and of make.
    r"^(?:E {3}|\s*not ok \d(?!.*# (?:TODO|SKIP))|\s*[●×✕✗✘❌✖] (?!Console$|\S+\.service))",
    r"^(?:\s*(?:Failure/Error: |\(fail\) |Failed \S+ \[)|│ Error: |::error[ :]|CONFLICT \()",
    r"^ *\d+\) (?:Failure|Error):$",
    r"^(?:\w+(?:\[\d+\])?: \*\*\* |thread '.*' (?:\(\d+\) )?panicked at)",
    # What linkers and the system say, with no label.
    r"(?<=: )undefined reference to",
    r"(?<=: )(?:No such file or directory|Permission denied|(?:command )?not found)$",
    r"Segmentation fault$|\(core dumped\)|^Killed$|^curl: \(\d+\) |^ninja: build stopped",
]
_LABEL = re.compile("|".join(_LABELS))
_VERDICT = re.compile(
    r"(?:\.\.\.|\S) +(?:(FAIL(?:ED)?|ERROR)|PASSED|SKIPPED|XFAIL|ok)(?: +\[.{4}\])?$"
)
_PLACE = re.compile(r"(?:[A-Za-z]:\\[^:]*|\S+)\.[A-Za-z]\w*:\d+:\d+: \S")
_MILD = re.compile(
    r"\b(?:INFO|DEBUG|TRACE|NOTICE|WARN(?:ING)?|INF|DBG|WRN|PASS(?:ED)?|XFAIL)\b|^[IW]\d{4} "
    r"|(?i:\b(?:warn(?:ing)?|note|info|debug|notice|help) ?[:\]]|\[warning/)"
    r"|^\s*(?:[✓✔]|ok \d)|: [CRW]\d{3,4}\b"
)
_QUOTED_CODE = re.compile(
    # A search hit, a line beside its number, and a comment.
    r"(?:\w+:)?[^\s:]+[:-]\d+[:-](?!in [`'])(?:\d+:)?(?:\s\s|\t|[^\s\d])"
    r"|\s*>? *\d+ *[|│]|\s*(?:#|//|\*) "
)
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d]+,?(?!\S)")
_WORDS_BEFORE_A_LABEL = 3

_OUTCOMES = r"(?:passed|failed|passing|failing|errors?|problems?|failures?)\b"
_SUMMARY = re.compile(
    rf"(?:\[\w+\] )?[\s=✖ℹ#]*(?:(?:Found |(?:Tests?|Test \w+|test result:|FAILED|ok)[:.|]? +)*"
    rf"(?:\d+ (?:tests?|examples|warnings?)(?:,| and) )?\d+ (?:tests? )?{_OUTCOMES}"
    r"(?:\.?$|[,;:]| [|(]| in | and \d| generated| found)"
    r"|Ran \d+ tests? in |FAILED \((?:failures|errors)=|Tests run: \d|BUILD (?:FAIL|SUCCESS)"
    r"|(?<=[#ℹ] )(?:pass|fail) \d+$|\d+% tests passed|Result: (?:FAIL|PASS)$)"
    r"|\d+ runs, \d+ assertions, |Tests: \d+, Assertions: "
    r"|(?:ok|FAIL) *\t\S+|FAIL$|(?:Error: )?Exit code [1-9]\d*$|error: could not compile "
)

_SEVERE = re.compile("err|err?or|fatal|crit(?:ical)?|alert|severe|panic|emerg(?:ency)?|[56]0")
_LEVEL_KEYS = ("level", "lvl", "severity", "levelname", "loglevel", "log.level", "@level", "@l")
_MESSAGE_KEYS = ("msg", "message", "event", "@message", "@mt", "error", "err")
_PAIRS = re.compile(r"[\w.@-]+=\S* +[\w.@-]+=|[\w.@-]+=\"")
_PAIR = re.compile(r'(?<!\S)([\w.@-]+)=(?:"((?:[^"\\]|\\.){0,2000})"|(\S*))')
_MEMBER = re.compile(r'"([\w.@-]+)": *(?:"((?:[^"\\]|\\.){0,2000})|(\d+))')
_MARGIN = re.compile(r"(?:[a-z][\w.-]*[-_]\d+ +\|)? *")
"""As `docker compose logs` has one."""
_LONGEST_RECORD = 100_000


def printed(line: str) -> str:
    """The start of a line, without the time that a CI runner puts before each."""
    return _after(_RUNNER_S_TIME, line[: 2 * LONGEST_LINE])[:LONGEST_LINE].rstrip()


def _after(prefix: re.Pattern[str], line: str) -> str:
    found = prefix.match(line, 0, LONGEST_LINE)
    return line[found.end() :] if found else line


def is_summary(line: str) -> bool:
    """As `2 failed, 9 passed` is."""
    return _SUMMARY.match(printed(line)) is not None


def is_mild(line: str) -> bool:
    return _MILD.search(line) is not None


def error_in(line: str) -> str | None:
    """What a line says, if it reports an error."""
    record = _after(_MARGIN, _after(_RUNNER_S_TIME, line[:_LONGEST_RECORD]))
    fields = _fields(record)
    level = next((fields[key] for key in _LEVEL_KEYS if key in fields), None)
    if level is not None:
        if not _SEVERE.fullmatch(str(level).lower()):
            return None
        said = [fields[key] for key in _MESSAGE_KEYS if isinstance(fields.get(key), str)]
        return (": ".join(map(str, said)) or line)[:LONGEST_LINE]
    is_record = bool(fields) and (record.startswith("{") or _PAIRS.match(record) is not None)
    line = printed(line)
    return line.strip() if not is_record and _is_labelled(line) else None


def _fields(line: str) -> dict[str, object]:
    if line.startswith("{"):
        try:
            fields = {key.lower(): value for key, value in orjson.loads(line).items()}
        except orjson.JSONDecodeError:
            # A record that is cut short still has its level.
            pairs = _MEMBER.findall(line)
        else:
            log = fields.get("log")
            if isinstance(log, dict) and "level" in log:
                fields["log.level"] = log["level"]
            return fields
    else:
        is_logfmt = _PAIRS.match(line) or " level=" in f" {line[:60]}"
        pairs = _PAIR.findall(line) if is_logfmt else []
    return {key.lower(): quoted or bare for key, quoted, bare in reversed(pairs)}


def _is_labelled(line: str) -> bool:
    if _QUOTED_CODE.match(line) and not TIME.search(line):
        return False
    verdict = _VERDICT.search(line)
    label = _LABEL.search(line)
    if verdict and ("::" in line or verdict[0].startswith("...") or " > " in line):
        return verdict[1] is not None or (label is not None and not label.start())
    if label is None:
        return _PLACE.match(line) is not None and not is_mild(line)
    before = line[: label.start()]
    time = TIME.search(before)
    words = _PLAIN_WORD.findall(before, time.end() if time else 0)
    is_shouted_prose = line.isupper() and len(_PLAIN_WORD.findall(line)) > 5 and not time
    is_mentioned = len(words) > _WORDS_BEFORE_A_LABEL or before.endswith(("= ", "("))
    # In a string or a comment of some source code.
    is_mentioned |= before.count('"') % 2 == 1 or "// " in before
    if label[0].isupper() and words and before.endswith(f"{words[-1]} "):
        # After a word, as in `set the level to ERROR`, a label needs a time or a colon to be one.
        is_mentioned |= not (time or words[-1].isupper() or line[label.end() :][:1] in (":", "!"))
    return not (is_shouted_prose or is_mentioned or is_mild(before))

"""Which columns of a diagnoses table hold what, whether it is long or wide."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from scoring.diagnoses import INPATIENT, NO_SETTING, OUTPATIENT
from scoring.errors import TableError
from scoring.spelling import name_key
from scoring.tables.layout import find_column, find_id_column
from scoring.tables.options import TableOptions

_NUMBERED_CODE = re.compile(r"(?:dx|diag|diagnosis|code|icd|icd_?(?:9|10)(?:_?cm)?_)_?\d+")
_DIAGNOSIS = r"(?:dx|diag|diagnosis|icd(?:_?(?:9|10))?(?:_?cm)?)"
_RANK = "(?:primary|principal|main|secondary)"
_WORDED_CODE = re.compile(rf"(?:{_RANK}_?{_DIAGNOSIS}(?:_?code)?|{_DIAGNOSIS}_?code)(?:_?\d+)?")
_SETTINGS = {
    **dict.fromkeys(("inpatient", "in_patient", "in", "ip", "i", "imp"), INPATIENT),
    **dict.fromkeys(("outpatient", "out_patient", "out", "op", "o"), OUTPATIENT),
    **dict.fromkeys(("ambulatory", "amb", "emergency", "emer", "ed", "er"), OUTPATIENT),
}


@dataclass(frozen=True)
class DiagnosesLayout:
    """A wide table has several `codes`, which share the row's system, date and setting."""

    id: str
    codes: tuple[str, ...]
    system: str | None
    date: str | None
    setting: str | None


def plan_diagnoses(headers: Sequence[str], options: TableOptions) -> DiagnosesLayout:
    single = find_column(headers, "code")
    # Beside a column `code`, "Primary diagnosis" is a flag and "ICD-10 code" a translation.
    forms = (_NUMBERED_CODE,) if single else (_NUMBERED_CODE, _WORDED_CODE)
    codes = tuple(h for h in headers if h == single or any(f.fullmatch(name_key(h)) for f in forms))
    if not codes:
        raise TableError("The diagnoses table needs a column code, or columns dx1, dx2 and so on.")
    system, date, setting = (find_column(headers, name) for name in ("system", "date", "setting"))
    if options.prefiltered:
        date = setting = None
    return DiagnosesLayout(find_id_column(headers, options), codes, system, date, setting)


def read_setting(text: str) -> int:
    return _SETTINGS.get(name_key(unicodedata.normalize("NFKC", text)).rstrip("."), NO_SETTING)

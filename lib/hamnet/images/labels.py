"""The rules for class labels, which directory names and table cells share."""

import re
import unicodedata

#: How R, pandas, databases and failed formulas write "no value". "None" may well be a class.
MISSING_VALUE_PATTERN = re.compile(
    r"|NA|<NA>|N/A|n/a|NaN|nan|NULL|null|(?i:#(N/A|REF!|VALUE!|NAME\?|DIV/0!))"
)


def is_missing_value(name: str) -> bool:
    return bool(MISSING_VALUE_PATTERN.fullmatch(name.strip()))


def normalize_name(name: str) -> str:
    """Fold case, whitespace, Unicode normal form and number format, such as `1.0` for `1`."""
    folded = unicodedata.normalize("NFC", name).casefold()
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(folded.split()))


def normalize_label(label: str) -> str:
    """As `normalize_name`, but a single letter keeps its case: `a` and `A` may be two classes."""
    stripped = label.strip()
    return stripped if len(stripped) == 1 and stripped.isalpha() else normalize_name(label)


class LabelSpellings:
    """The labels of one data set, each of which must have a single spelling."""

    def __init__(self) -> None:
        self._first_uses: dict[str, tuple[str, str]] = {}

    def add_label(self, label: str, location: str) -> None:
        """Raise a `ValueError` that names both locations if `label` respells an earlier label."""
        key = normalize_label(label)
        first_label, first_location = self._first_uses.setdefault(key, (label, location))
        if first_label != label:
            raise ValueError(
                f"{location} has the label {label!r}, but {first_location} has {first_label!r}: "
                "spell them alike, or give them clearly different names"
            )

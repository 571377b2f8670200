"""How an option is declared.

An option is one field of an options class, made by `option`. The field's name is the library's keyword, and the
command builds its flag and its help from the same field.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

from quantize.checks import Check
from quantize.errors import OptionError
from quantize.extras import missing_extra

AUTO = "auto"  # what users type for a default that depends on the input; inside the program it is None
SHOWN_VALUE_LENGTH = 60  # characters of a wrong value that a message repeats

# The sections of the help, one for each job.
FILES = "Choose what is read and written"
SHRINKING = "Make pictures smaller"
CLUSTERING = "Choose the colors or clusters"
FRAMING = "Crop and resize"
ANIMATING = "Make an animation"
TABLES = "Group the rows of a table"
READING = "Read a table that was not understood"
REPORTING = "See how it went"
TUNING = "Tune the fit"
HELP = "Get help"
SECTIONS = (FILES, SHRINKING, CLUSTERING, FRAMING, ANIMATING, TABLES, READING, REPORTING, TUNING, HELP)


class Declaration(NamedTuple):
    """All that the library and the command know about one option."""

    check: Check
    section: str
    help: str
    default: Any = None
    auto: bool = False  # the default depends on the input or on other options, and may be typed as `auto`
    metavar: str | None = None  # what stands for the value in the help; without it, the check's choices are listed
    flags: tuple[str, ...] = ()  # needed only where the flag is not --the-field-name
    brief: str | None = None  # the line in the one-screen help, which only the common options have
    shapes_fit: bool = False  # it changes how centers are fitted, so it makes no sense beside `map`
    extra: tuple[str, str] | None = None  # a module that it needs, and the extra that installs that module


def option(check: Check, section: str, help: str, **details: Any) -> Any:
    """Declare a field of an options class. The `details` are any other fields of `Declaration`.

    On the class the field is this declaration, and on an instance it is the option's value. So its type is left open.
    """
    return Declaration(check, section, help, **details)


class DeclaredOptions:
    """The base of the options classes. It checks keywords against the fields that a subclass declares."""

    subject: ClassVar[str] = "any input"  # what the options are for, as a message says it

    def __init__(self, **values: Any) -> None:
        """Take values as they are, and give the other options their defaults. `parse` checks them first."""
        defaults = {name: declaration.default for name, declaration in self.declarations().items()}
        vars(self).update(defaults | values)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("options cannot be changed")

    @classmethod
    @cache
    def declarations(cls) -> dict[str, Declaration]:
        """Return every option by name, those of the base classes first."""
        fields = (field for owner in reversed(cls.__mro__) for field in vars(owner).items())
        return {name: value for name, value in fields if isinstance(value, Declaration)}

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Self:
        """Return the options for a call's keywords, or raise OptionError. A keyword that is None gets its default."""
        values = {name: cls._checked(name, value) for name, value in keywords.items() if value is not None}
        options = cls(**values)
        options.check_together()
        return options

    def check_together(self) -> None:
        """Raise OptionError if options that are each valid do not go together."""

    def changed(self, *names: str) -> list[str]:
        """Return those of the named options whose value is not their default."""
        return [name for name in names if not self._has_default(name)]

    def forbid(self, name: str, why: str, *others: str) -> None:
        """Raise OptionError if an option and any of the `others` are both changed. `why` stands between their names."""
        clashing = self.changed(*others)
        if clashing and self.changed(name):
            raise OptionError(name, why, clashing[0])

    def _has_default(self, name: str) -> bool:
        value = getattr(self, name)
        default = self.declarations()[name].default
        if default is None:  # the value may be an array, which == would compare item by item
            return value is None
        return bool(value == default)

    @classmethod
    def _checked(cls, name: str, value: Any) -> Any:
        """Return an option's value as the program uses it, or raise OptionError."""
        declaration = cls.declarations().get(name)
        if declaration is None:
            raise OptionError(name, f"is not an option for {cls.subject}")
        if declaration.auto and isinstance(value, str) and value.lower() == AUTO:
            return None

        try:
            converted = declaration.check.convert(value)
        except OverflowError:
            converted = None
        if converted is None:
            on_one_line = " ".join(repr(value).split())
            raise OptionError(name, f"must be {declaration.check.expected}, not {on_one_line[:SHOWN_VALUE_LENGTH]}")

        advice = declaration.extra and missing_extra(*declaration.extra)
        if advice:
            raise OptionError(name, advice)
        return converted

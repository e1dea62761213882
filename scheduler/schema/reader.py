"""Reads input into the msgspec types that describe it.

msgspec's own conversion is not used, for two reasons. Its errors do not say what to write instead. And it is stricter
than our callers may be: here null counts as left out, 2.0 is a whole number, and an integer can be an id.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from msgspec import NODEFAULT, Meta, Struct, inspect

from scheduler import limits
from scheduler.schema import fields

# Takes a value and the name of its field. Returns the checked value, or raises `InvalidRequest`.
Reader: TypeAlias = Callable[[Any, str], Any]
_S = TypeVar("_S", bound=Struct)


class Input(Struct, forbid_unknown_fields=True, gc=False):
    """An object inside a request.

    In it, as in a request, a field without a default is required, and null counts as left out. The exception is a
    field written `T | UnsetType | None = UNSET`: it is UNSET when left out, and None when null.
    """

    def check(self, field: str) -> None:
        """Check what concerns several fields, once each has been read."""


def read_by(read: Reader) -> Meta:
    """An annotation: this function checks the field, in place of the usual check for its type."""
    return Meta(extra={"reader": read})


def _as_given(value: Any, _field: str) -> Any:
    return value


# For a field whose check depends on another field. Its owner's `check` must see to it.
CHECKED_LATER = read_by(_as_given)


def read_object(type_: type[_S], value: object, field: str) -> _S:
    """Errors name the object's fields as `field.name`."""
    read: _S = _reader_of(type_)(value, field)
    return read


def read_arguments(type_: type[_S], value: object, title: str) -> _S:
    """Errors name the fields alone, and the whole as `title`."""
    read: _S = _reader_of(type_)(value, title, "")
    return read


def fields_holding(type_: type[Struct], kind: type[inspect.Type]) -> list[str]:
    """The fields that can hold this kind of value."""
    info = inspect.type_info(type_)
    assert isinstance(info, inspect.StructType)
    return [one.encode_name for one in info.fields if kind in map(type, _alternatives(one.type))]


@functools.cache
def _reader_of(type_: type[Struct]) -> Callable[..., Any]:
    return _reader(inspect.type_info(type_))


def _reader(info: inspect.Type) -> Reader:
    match info:
        case inspect.Metadata(extra={"reader": read}):
            return read  # type: ignore[no-any-return]
        case inspect.Metadata(type=inner):
            return _reader(inner)
        case inspect.AnyType():
            return _as_given
        case inspect.BoolType():
            return fields.flag
        case inspect.StrType(min_length=None, max_length=None, pattern=None):
            return fields.text
        case inspect.StrType(min_length=None, max_length=int(most), pattern=None):
            return lambda value, field: fields.text(value, field, most)
        case inspect.IntType(ge=0, le=limits.AMOUNT):
            return fields.amount
        case inspect.IntType(ge=int(least), le=int(most)):
            return lambda value, field: fields.amount(value, field, least, most)
        case inspect.FloatType(gt=0, le=int(most)):
            return lambda value, field: fields.number(value, field, most, zero_allowed=False)
        case inspect.FloatType(ge=0, le=int(most)):
            return lambda value, field: fields.number(value, field, most, zero_allowed=True)
        case inspect.ListType(item_type=item, max_length=int(most)):
            return _list_reader(_reader(item), most)
        case inspect.DictType(value_type=item, max_length=int(most)):
            return _mapping_reader(_reader(item), most)
        case inspect.UnionType(types=members):
            return _union_reader([member for member in members if not isinstance(member, inspect.NoneType)])
        case inspect.StructType():
            return _struct_reader(info)
    raise TypeError(f"{info} cannot be read; see scheduler.schema.types, and give numbers and collections a limit")


def _list_reader(read: Reader, most: int) -> Reader:
    return lambda value, field: [read(item, where) for item, where in fields.items(value, field, most)]


def _mapping_reader(read: Reader, most: int) -> Reader:
    def read_mapping(value: Any, field: str) -> dict[str, Any]:
        found = {}
        for name, item in fields.mapping(value, field, most).items():
            found[name] = read(item, f"{field}.{name}")
        return found

    return read_mapping


def _union_reader(members: list[inspect.Type]) -> Reader:
    """For one type, or for a plain value followed by the list or object that can take its place."""
    if len(members) == 1:
        return _reader(members[0])
    read_plain, read_compound = map(_reader, members)
    compound = list if isinstance(_alternatives(members[1])[0], inspect.ListType) else dict
    return lambda value, field: (read_compound if isinstance(value, compound) else read_plain)(value, field)


def _struct_reader(info: inspect.StructType) -> Reader:
    type_, is_closed = info.cls, info.forbid_unknown_fields
    known = frozenset(one.encode_name for one in info.fields)
    steps = [(one.encode_name, one.name, _reader(one.type), one.required, _keeps_null(one)) for one in info.fields]
    check = type_.check if issubclass(type_, Input) and type_.check is not Input.check else None

    def read(value: Any, field: str, prefix: str | None = None) -> Any:
        if not isinstance(value, dict) or (is_closed and not known.issuperset(value)):
            fields.record(value, field, known)  # Raises.
        if prefix is None:
            prefix = field + "."
        found = {}
        for key, attribute, read_field, required, keeps_null in steps:
            if required or key in value:
                item = value.get(key)
                if required or item is not None:
                    found[attribute] = item if read_field is _as_given else read_field(item, prefix + key)
                elif keeps_null:
                    found[attribute] = None
        made: Any = type_(**found)
        if check:
            check(made, field)
        return made

    return read


def _keeps_null(field: inspect.Field) -> bool:
    defaults_to_unset = not field.required and field.default is NODEFAULT and field.default_factory is NODEFAULT
    return defaults_to_unset and inspect.NoneType() in _alternatives(field.type)


def _alternatives(info: inspect.Type) -> list[inspect.Type]:
    """The members of a union, or else the type itself, without annotations."""
    if isinstance(info, inspect.Metadata):
        return _alternatives(info.type)
    if isinstance(info, inspect.UnionType):
        return [alternative for member in info.types for alternative in _alternatives(member)]
    return [info]

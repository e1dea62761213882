"""JSON merge patches, as RFC 7396 defines them."""

from scheduler.model import Json


def patched(target: object, patch: Json) -> Json:
    """Objects merge, null removes a field, and any other value replaces it."""
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = patched(result.get(name), value) if isinstance(value, dict) else value
    return result


def combined(first: Json, second: Json) -> Json:
    """One patch with the changes of both. Where they disagree, the second's stands."""
    result = first | second
    for name in first.keys() & second.keys():
        if isinstance(first[name], dict) and isinstance(second[name], dict):
            result[name] = combined(first[name], second[name])
    return result

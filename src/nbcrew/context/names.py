"""Finding the object that a name like `fit.params` stands for."""

import inspect
from collections.abc import Mapping
from types import MemberDescriptorType, ModuleType

from nbcrew.context.brief import is_private
from nbcrew.context.text import shorten
from nbcrew.errors import InputError, did_you_mean


def lookup(namespace: Mapping[str, object], dotted_name: str, *, inert: bool = False) -> object:
    """A variable, or an attribute of one; never an expression.

    With `inert`, for names that a model wrote, no code runs and nothing private is reached.
    """
    first, *attributes = [dotted_name] if dotted_name in namespace else dotted_name.split(".")
    if first not in namespace and not all(part.isidentifier() for part in (first, *attributes)):
        raise InputError(
            f"{shorten(dotted_name, 60)!r} is not a name. Give one like df or model.coef_."
        )
    if first not in namespace or (inert and is_private(namespace[first])):
        names = [name for name in namespace if name != first and not name.startswith("_")]
        hint = did_you_mean(first, names) or " Run the cell that defines it."
        raise InputError(f"No variable named {first!r}.{hint}")
    found, path = namespace[first], first
    for attribute in attributes:
        try:
            found = (_stored if inert else getattr)(found, attribute)
        except AttributeError:
            hint = did_you_mean(attribute, map(str, dir(found))) or " Check the name."
            raise InputError(f"{path} has no attribute {attribute!r}.{hint}") from None
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"Reading {path}.{attribute} raised {type(error).__name__}. Try it in a cell."
            ) from None
        path += f".{attribute}"
    return found


def _stored(owner: object, attribute: str) -> object:
    if not (attribute.startswith("_") or isinstance(owner, ModuleType) or is_private(owner)):
        found = inspect.getattr_static(owner, attribute, property())
        if isinstance(found, MemberDescriptorType):  # a slot
            return getattr(owner, attribute)
        if inspect.isfunction(found) or not hasattr(type(found), "__get__"):
            return found
    raise InputError(
        f"{attribute!r} is not a stored, public attribute. "
        "Inspect the variable itself, or evaluate this in run_python."
    )

"""Which field of a dataset has each role: the class, the objects, the series and so on."""

from collections.abc import Collection, Mapping
from itertools import chain, count

import fiftyone as fo

from .values import FIELD_TYPES, LABEL_TYPES

GROUND_TRUTH = "ground_truth"


def name_fields(dataset: fo.Dataset, named: Mapping[str, str], counts: Mapping[str, int]) -> dict[str, str]:
    """Name a field for each role that images have. Earlier names stay, and the user's are not taken."""
    names = dict(named)
    main = "objects" if counts.get("objects", 0) >= counts.get("class", 0) else "class"
    for role in sorted([*LABEL_TYPES, *FIELD_TYPES], key=lambda role: role != main):
        if counts.get(role) and role not in names:
            base = "classification" if role == "class" else role
            is_first = role == main and names.keys().isdisjoint({"class", "objects"})
            candidates = chain([GROUND_TRUTH] * is_first, [base], (f"{base}_{number}" for number in count(2)))
            names[role] = next(
                name for name in candidates if not dataset.has_field(name) and name not in names.values()
            )
    return names


def declare_fields(dataset: fo.Dataset, names: Mapping[str, str], declared_before: Collection[str]) -> None:
    """Add the fields that are new. One that the user deleted stays deleted."""
    for role, name in names.items():
        if role in declared_before or dataset.has_field(name):
            continue
        if role in LABEL_TYPES:
            dataset.add_sample_field(name, fo.EmbeddedDocumentField, embedded_doc_type=LABEL_TYPES[role])
        else:
            dataset.add_sample_field(name, FIELD_TYPES[role])


def present_fields(dataset: fo.Dataset, names: Mapping[str, str]) -> dict[str, str]:
    """Keep the roles whose fields are still there, with the right type."""
    return {role: name for role, name in names.items() if has_role(dataset.get_field(name), role)}


def has_role(field: fo.Field | None, role: str) -> bool:
    """Tell whether a field has the type for a role."""
    if role in LABEL_TYPES:
        return getattr(field, "document_type", None) is LABEL_TYPES[role]
    return isinstance(field, FIELD_TYPES[role])

"""Models from FiftyOne's zoo, by name."""

import fiftyone as fo

from ..core.errors import InputError


def is_zoo_name(name: str) -> bool:
    """Tell whether the zoo lists a model."""
    import fiftyone.zoo

    return name in fiftyone.zoo.list_zoo_models()


def load_zoo_model(name: str) -> fo.Model:
    """Load a listed model, which FiftyOne downloads once."""
    import fiftyone.zoo

    try:
        return fiftyone.zoo.load_zoo_model(name)
    except Exception as error:  # A download or a missing package; the zoo has no error class for either.
        raise InputError(f"The zoo model '{name}' could not be loaded: {error}") from error

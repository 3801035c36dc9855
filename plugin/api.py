"""The public names, which `import eigenlens` loads on first use."""

from .analyses.autoencoder import compute_autoencoder_components
from .analyses.cleaning import extremes, tag_for_removal, undo_removal, without_removed
from .analyses.eigenimages import compute_eigenimages
from .analyses.export import export_cleaned
from .analyses.previews import make_previews
from .analyses.saved import apply_run, delete_run, list_runs, load_run
from .core.errors import InputError, ResultWarning

__all__ = [
    "InputError",
    "ResultWarning",
    "apply_run",
    "compute_autoencoder_components",
    "compute_eigenimages",
    "delete_run",
    "export_cleaned",
    "extremes",
    "list_runs",
    "load_run",
    "make_previews",
    "tag_for_removal",
    "undo_removal",
    "without_removed",
]

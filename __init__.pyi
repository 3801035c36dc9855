from .plugin.analyses.compare.compute import compare as compare
from .plugin.analyses.components.autoencoder import (
    compute_autoencoder_components as compute_autoencoder_components,
)
from .plugin.analyses.components.eigenimages import compute_eigenimages as compute_eigenimages
from .plugin.analyses.components.embeddings import (
    compute_embedding_components as compute_embedding_components,
)
from .plugin.analyses.components.map import map_components as map_components
from .plugin.analyses.components.patches import compute_patch_components as compute_patch_components
from .plugin.analyses.copies import find_copies as find_copies
from .plugin.analyses.density import compute_density_maps as compute_density_maps
from .plugin.analyses.edge_cases.find import find_edge_cases as find_edge_cases
from .plugin.analyses.means.compute import compute_mean_images as compute_mean_images
from .plugin.analyses.metadata.exif import compute_exif as compute_exif
from .plugin.analyses.metadata.signals import compute_signals as compute_signals
from .plugin.analyses.model.difficulty import compute_difficulty as compute_difficulty
from .plugin.analyses.model.error_profile import compute_error_profile as compute_error_profile
from .plugin.analyses.model.position_bias import compute_position_bias as compute_position_bias
from .plugin.analyses.model.saliency import compute_saliency as compute_saliency
from .plugin.analyses.model.sensitivity import compute_sensitivity as compute_sensitivity
from .plugin.analyses.previews import make_previews as make_previews
from .plugin.core.errors import InputError as InputError
from .plugin.core.errors import ResultWarning as ResultWarning
from .plugin.core.runtime.cluster import on_cluster as on_cluster
from .plugin.folders.load import load_account as load_account
from .plugin.folders.load import load_folder as load_folder
from .plugin.runs.run import Run as Run
from .plugin.runs.saved import apply_run as apply_run
from .plugin.runs.saved import delete_run as delete_run
from .plugin.runs.saved import list_runs as list_runs
from .plugin.runs.saved import load_run as load_run
from .plugin.setup.launch import launch_app as launch_app
from .plugin.workflows.check import check as check
from .plugin.workflows.decisions import extremes as extremes
from .plugin.workflows.decisions import tag_for_removal as tag_for_removal
from .plugin.workflows.decisions import tag_to_keep as tag_to_keep
from .plugin.workflows.decisions import undo_decision as undo_decision
from .plugin.workflows.decisions import undo_removal as undo_removal
from .plugin.workflows.decisions import without_removed as without_removed
from .plugin.workflows.export import export_cleaned as export_cleaned
from .plugin.workflows.report import report as report
from .plugin.workflows.review import next_to_review as next_to_review
from .plugin.workflows.survey import survey as survey

name: "@eigenlens/eigenlens"
type: plugin
version: 0.1.0
description: See what an image dataset is made of, and get the wrong images out of it.
license: Apache-2.0
fiftyone:
  version: ">=1.22.1,<1.23"
js_bundle: panels/dist/index.umd.js
operators:
  - compute_eigenimages
  - compute_autoencoder_components
  - compute_patch_components
  - compute_embedding_components
  - compute_density_maps
  - compute_mean_images
  - compute_signals
  - find_edge_cases
  - find_copies
  - compare
  - compute_exif
  - compute_sensitivity
  - compute_error_profile
  - compute_position_bias
  - compute_saliency
  - compute_difficulty
  - make_previews
  - survey
  - check
  - apply_run
  - delete_run
  - tag_for_removal
  - tag_to_keep
  - undo_decision
  - undo_removal
  - export_cleaned
  - report
  - map_components
  - cancel
panels:
  - eigenlens

"""Results as Plotly figures and pictures, for panels and notebooks alike."""

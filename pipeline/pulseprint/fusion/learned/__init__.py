"""Class libraries fitted to labelled tracks, and the classification of grouped reports."""

"""The identification paper's protocol: cells, episodes, the ceiling and the tables."""

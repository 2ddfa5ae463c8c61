"""Tracks as GeoJSON (RFC 7946), which maps and GIS programs open."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.files.atomic import write_text
from pulseprint.fusion.results import Results, for_writing, in_utc

DECIMALS = 6  # of a degree, about 10 cm


def write_geojson(path: Path, results: Results) -> None:
    """A line for each track, with its declaration and the times of its points as properties."""
    declared = for_writing(results.declarations, results.dated).set_index("track")
    properties = declared.astype(object).where(declared.notna(), None).to_dict("index")
    tracks, features = results.tracks, []
    points = tracks.reindex(columns=["lon", "lat"]).to_numpy().round(DECIMALS)
    times = tracks["time"].to_numpy()
    for track, rows in tracks.groupby("track").indices.items():
        number = int(np.asarray(track))
        stamps = in_utc(times[rows]) if results.dated else times[rows].round(3)
        said = {"track": number, **properties.get(number, {}), "times": stamps.tolist()}
        features.append({"type": "Feature", "properties": said, "geometry": _line(points[rows])})
    whole = {"type": "FeatureCollection", "generator": "pulseprint", "features": features}
    write_text(path, json.dumps(whole, ensure_ascii=False) + "\n")


def _line(points: FloatArray) -> dict[str, Any]:
    """A line through (lon, lat) points, cut where it crosses the date line."""
    if len(points) == 1:
        return {"type": "Point", "coordinates": points[0].tolist()}
    cuts = np.flatnonzero(np.abs(np.diff(points[:, 0])) > 180) + 1
    parts = [part.tolist() for part in np.split(points, cuts)]
    for at, cut in enumerate(cuts):
        (lon, lat), (next_lon, next_lat) = points[cut - 1], points[cut]
        share = (180 - abs(lon)) / (360 - abs(lon) - abs(next_lon) or 1)
        crossing = round(float(lat + share * (next_lat - lat)), DECIMALS)
        parts[at].append([180.0 * np.sign(lon), crossing])
        parts[at + 1].insert(0, [-180.0 * np.sign(lon), crossing])
    if len(parts) == 1:
        return {"type": "LineString", "coordinates": parts[0]}
    return {"type": "MultiLineString", "coordinates": parts}

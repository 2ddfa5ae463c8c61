"""Cuts the reports that wait into batches, hands them on in time order, and records their fate."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.fusion.fuser import Fuser
from pulseprint.fusion.hypotheses import Hypotheses
from pulseprint.fusion.inbox import Inbox
from pulseprint.fusion.reports.batch import Reports
from pulseprint.fusion.results import Block
from pulseprint.fusion.scenario import Scenario
from pulseprint.tracking.association import rank_within
from pulseprint.tracking.sensors import CLOCK, SensorModel

COOPERATIVE, PLOTS, BEARINGS = range(3)  # the kinds of report, in the order that they are taken
WINDOW_S = 2.5  # of a batch, at most
MOST_TRIES = 8  # revisits for which a report with no position waits for its track to be confirmed
MOST_PAIRS = 1 << 20  # of tracks and reports with no position, weighed at once
LONGEST_SILENCE_S = 200.0  # of all sensors, through which tracks are still reported
MOST_PASSES = 3
PROGRESS_STEPS = 50

Queue = tuple[int, int]  # a kind of report, and a sensor


class Dispatcher:
    """Sensors go by their number. Rows of output gather by table until they are collected."""

    def __init__(self, scenario: Scenario, hypotheses: Hypotheses) -> None:
        self._scenario, self._hypotheses = scenario, hypotheses
        self._names = list(scenario.sensors)
        self.sensors = [
            SensorModel(each.scan_period_s, each.detection_probability)
            for each in scenario.sensors.values()
        ]
        self._inboxes: dict[Queue, Inbox] = defaultdict(Inbox)
        self._done = -np.inf
        self._start()

    def put(self, sensor: int, reports: Reports) -> bool:
        """Queue reports. False if any is late: it is from a time that has been acted on."""
        late = reports.time - self.sensors[sensor].bias[CLOCK] <= self._done
        if any_late := bool(late.any()):
            self._set_aside(sensor, reports, late, "late")
            reports = reports.take(~late)
        kinds = np.where(reports.reported_id != "", COOPERATIVE, PLOTS)
        kinds[np.isnan(reports.position[:, 0]) & np.isnan(reports.range + reports.bearing)] = (
            BEARINGS
        )
        for kind in (present := set(kinds.tolist())):
            self._inboxes[kind, sensor].put(
                reports.take(kinds == kind) if len(present) > 1 else reports
            )
        return not any_late

    def advance(self, until: float) -> None:
        """Act on the batches that end before `until`."""
        while self._inboxes:
            now, queue = min((self._due(queue), queue) for queue in self._inboxes)
            if now >= until:
                return
            self._done = max(self._done, now)
            (self._bearings if queue[0] == BEARINGS else self._plots)(queue, now)

    def finish(self, progress: Callable[[float], None]) -> None:
        """Act on all that waits, and declare every track. `progress` hears of each share done.

        If nothing was acted on before, and the sensors prove far from what was assumed, it is all
        done again, so that what is learned late serves from the start.
        """
        waiting = {q: box.waiting() for q, box in self._inboxes.items() if box.earliest < np.inf}
        times = [reports.time for reports in waiting.values()]
        stops = (
            np.quantile(np.concatenate(times), np.linspace(0, 1, PROGRESS_STEPS)) if times else ()
        )
        for attempt in range(MOST_PASSES if self._done == -np.inf else 1):
            if attempt:
                self._again(waiting)
            for until in stops:
                self.advance(until)
                progress(0 if attempt else 1 / PROGRESS_STEPS)
            self.advance(np.inf)
            if not any(sensor.has_moved() for sensor in self.sensors):
                break
        if self._next_row < np.inf and not self._on_scans:
            self.fuser.publish(self.fuser.tracker.time)
        self.fuser.add("declarations", self.fuser.declaration_rows())
        self.fuser.add("sensors", self.sensor_rows())

    def collect(self) -> dict[str, list[Block]]:
        """The rows that have gathered since the last call."""
        rows, self.fuser.blocks = self.fuser.blocks, {}
        return rows

    def track_rows(self) -> Block:
        """The confirmed tracks as of the last batch."""
        return self.fuser.track_rows(self.fuser.tracker.time)

    def sensor_rows(self) -> Block:
        """What has been learned of each sensor."""
        rows = [sensor.summary() for sensor in self.sensors]
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return {"sensor": np.array(self._names, dtype=object), **columns}

    def _start(self) -> None:
        self.fuser = Fuser(self._scenario, self._hypotheses, self.sensors)
        self._unclaimed: dict[int, tuple[float, Reports]] = {}  # and when they are tried next
        self._stamped: dict[Queue, bool] = {}  # whether its last batch shared one time
        self._done, self._next_row, self._on_scans = -np.inf, np.inf, False

    def _again(self, waiting: dict[Queue, Reports]) -> None:
        """Go back to the start, with the sensors as they were found to be."""
        for sensor in self.sensors:
            sensor.restart()
        self._start()
        for queue, reports in waiting.items():
            self._inboxes[queue].put(reports)

    def _due(self, queue: Queue) -> float:
        """When the queue's next batch ends, by the reference clock."""
        kind, sensor = queue
        window_s = min(self.sensors[sensor].plots.window_s, WINDOW_S) if kind == PLOTS else WINDOW_S
        end = self._inboxes[queue].earliest + (0 if self._stamped.get(queue) else window_s)
        retry = (
            self._unclaimed[sensor][0] if kind == BEARINGS and sensor in self._unclaimed else np.inf
        )
        return min(end - self.sensors[sensor].bias[CLOCK], retry)

    def _plots(self, queue: Queue, end: float) -> None:
        """Give the tracks a batch of plots, and report the tracks at any time that these share."""
        kind, sensor = queue
        plots = self._pop(queue, end)
        parts = [plots]
        if kind == COOPERATIVE:  # so that no part has an id twice
            ranks = rank_within(np.unique(plots.reported_id.astype(str), return_inverse=True)[1])
            parts = [plots.take(ranks == rank) for rank in range(ranks.max() + 1)]
        for part in parts:
            self._record(sensor, part, *self.fuser.take_plots(sensor, part))
        time, step_s = (
            plots.time[0] - self.sensors[sensor].bias[CLOCK],
            self._scenario.output_step_s,
        )
        shared = plots.time[0] == plots.time[-1]
        self._stamped[queue] = shared and len(plots) > 1 and kind == PLOTS
        if shared and (kind == PLOTS or len(plots) > 1) and time >= self._next_row - step_s - 1e-6:
            self.fuser.publish(time)
            self._next_row, self._on_scans = time + step_s, True

    def _bearings(self, queue: Queue, end: float) -> None:
        """Give the tracks the reports with no position. Those that fit none try again later."""
        sensor, offset_s = queue[1], self.sensors[queue[1]].bias[CLOCK]
        parts = [self._unclaimed.pop(sensor)[1]] if sensor in self._unclaimed else []
        tried = sum(map(len, parts))
        if self._inboxes[queue].earliest - offset_s <= end:
            parts.append(self._pop(queue, end))
        reports = Reports.joined(parts)
        fresh = np.arange(len(reports)) >= tried
        size = max(MOST_PAIRS // (len(self.fuser.tracker.confirmed) + 1), 1)
        blocks = [slice(start, start + size) for start in range(0, len(reports), size)]
        taken = [self.fuser.take_bearings(sensor, reports.take(at), fresh[at]) for at in blocks]
        track, weight = map(np.concatenate, zip(*taken, strict=True))
        revisit_s = max(WINDOW_S, *(each.plots.revisit_s for each in self.sensors))
        over = (track > 0) | (end + offset_s - reports.time > MOST_TRIES * revisit_s)
        if over.any():
            self._record(sensor, reports.take(over), track[over], weight[over])
        if not over.all():
            self._unclaimed[sensor] = end + 2 * revisit_s, reports.take(~over)

    def _pop(self, queue: Queue, end: float) -> Reports:
        """The batch up to `end`, once the tracks have been reported up to its start."""
        inbox, offset_s = self._inboxes[queue], self.sensors[queue[1]].bias[CLOCK]
        start, step_s = inbox.earliest - offset_s, self._scenario.output_step_s
        if abs(start - self._next_row) > LONGEST_SILENCE_S + step_s:
            self._next_row = (start // step_s + 1) * step_s
        while self._next_row < start:
            self.fuser.publish(self._next_row)
            self._next_row, self._on_scans = (self._next_row // step_s + 1) * step_s, False
        reports, repeated = inbox.pop(max(end + offset_s, inbox.earliest))
        if not repeated.any():
            return reports
        self._set_aside(queue[1], reports, repeated, "repeated")
        return reports.take(~repeated)

    def _set_aside(self, sensor: int, reports: Reports, unused: BoolArray, status: str) -> None:
        nothing = np.zeros(unused.sum(), dtype=int), np.zeros(unused.sum())
        rows = association_rows(self._names[sensor], reports.take(unused), *nothing, status)
        self.fuser.add("associations", rows)

    def _record(self, sensor: int, reports: Reports, track: IntArray, weight: FloatArray) -> None:
        self.fuser.add(
            "associations", association_rows(self._names[sensor], reports, track, weight)
        )


def association_rows(
    sensor: str, reports: Reports, track: IntArray, weight: FloatArray, status: str = "unassigned"
) -> Block:
    """A row for each report. `status` is that of the ones whose `track` is 0."""
    x, y = reports.plot.T
    return {
        "time": reports.time,
        "sensor": np.array([sensor], dtype=object).repeat(len(reports)),
        "row": reports.row,
        "track": track,
        "weight": np.where(track > 0, weight, np.nan),
        "x": x,
        "y": y,
        "status": np.array([status, "assigned"], dtype=object)[np.sign(track)],
    }

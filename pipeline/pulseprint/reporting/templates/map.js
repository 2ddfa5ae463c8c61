// Draws the scene that reporting/track_map.py describes. It decides nothing: each answer is a row's.
(() => {
  "use strict";
  const byId = (id) => document.getElementById(id);
  const scene = JSON.parse(byId("scene").textContent);
  const { tracks, sensors, alerts, degrees } = scene;
  const [map, slider, chooser] = ["map", "time", "track"].map(byId);

  const ELLIPSE_RADIUS = 2.448; // in standard deviations: 95% of a normal distribution in a plane
  const METRES_PER_DEGREE = 111195;
  const [LETTER, LINE, FINEST] = [7.5, 18, 4]; // in pixels: of a name, and the least detail drawn
  const MARGIN = { l: 60, r: 5, t: 30, b: 45 };
  const MOST_LABELS = 30;
  const NO_NAME = new Set(["", "unknown", "undecided"]);
  const ALERT = "#C00000";
  const FONT = { family: "system-ui, sans-serif", size: 13, color: "#222" };

  const colours = new Map(scene.colours);
  const colour = (name) => colours.get(name) ?? scene.grey;
  const last = (values) => values[values.length - 1];
  const start = Math.min(...tracks.map((track) => track.time[0]));
  const end = Math.max(...tracks.map((track) => last(track.time)));
  const eastward = degrees ? 1 / Math.cos((tracks[0].y[0] * Math.PI) / 180) : 1;
  let chosen = tracks[0];

  // Plotly reads tags in text, so a user's words are escaped. The rest of the page uses textContent.
  const plain = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const short = (text) => (text.length > 24 ? `${text.slice(0, 23)}…` : text);
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const stamp = (time) => new Date(1000 * time).toISOString().replace("T", " ").slice(0, -1);
  const when = (time) => (scene.dated ? `${stamp(time).slice(0, 19)} UTC` : `${+time.toFixed(1)} s`);
  const angle = (value, signs) => `${Math.abs(value).toFixed(5)}° ${signs[+(value < 0)]}`;
  const place = (x, y) =>
    degrees
      ? `${angle(y, "NS")}, ${angle(((x + 540) % 360) - 180, "EW")}`
      : `${Math.round(x)} m east, ${Math.round(y)} m north`;

  /** The last of the rising `times` that is not after `time`, or -1. */
  function rowAt(times, time) {
    let [low, high] = [0, times.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (times[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  const answer = (track, name, row) => track.answers[name]?.findLast(([at]) => at <= row)[1] ?? "";
  const alertsOf = Map.groupBy(alerts, (alert) => alert.track);
  const raised = (track, time) => (alertsOf.get(track.track) ?? []).filter((a) => a.time <= time);

  function nameOf(track, row) {
    const [identity, claimed] = ["identity", "reported_id"].map((name) => answer(track, name, row));
    const name = NO_NAME.has(identity) ? claimed && `claims ${claimed}` : identity;
    return `${track.track} ${short(name || answer(track, "class", row))}`;
  }

  /** The semi-axes in metres, and the angle of the longer from east. */
  function ellipse(track, row) {
    const [xx, xy, yy] = ["var_x", "cov_xy", "var_y"].map((name) => track[name]?.[row] ?? 0);
    const split = Math.hypot((xx - yy) / 2, xy);
    const axis = (sign) => ELLIPSE_RADIUS * Math.sqrt(Math.max((xx + yy) / 2 + sign * split, 0));
    return [axis(1), axis(-1), Math.atan2(2 * xy, xx - yy) / 2];
  }

  function outline(track, row, shape) {
    const [long, wide, turn] = ellipse(track, row);
    const unit = degrees ? METRES_PER_DEGREE : 1;
    for (let step = 0; step <= 24; step++) {
      const [u, v] = [long * Math.cos((step * Math.PI) / 12), wide * Math.sin((step * Math.PI) / 12)];
      const x = track.x[row] + ((u * Math.cos(turn) - v * Math.sin(turn)) / unit) * eastward;
      shape.path += `${step ? "L" : "M"}${x},${track.y[row] + (u * Math.sin(turn) + v * Math.cos(turn)) / unit}`;
    }
  }

  /** Lines of one look are one shape, since Plotly would give each piece of a trace an element. */
  const line = (color, width, opacity = 1, dash = "solid") => ({
    type: "path", path: "", layer: "below", opacity, line: { color, width, dash },
  });

  /** The part of the plane that is in view, and where a place falls in it, in pixels. */
  function viewport() {
    const [[left, right], [bottom, top]] = [layout.xaxis.range, layout.yaxis.range];
    const [width, height] = [map.clientWidth - MARGIN.l - MARGIN.r, map.clientHeight - MARGIN.t - MARGIN.b];
    const pixel = (x, y) => [((x - left) / (right - left)) * width, ((y - bottom) / (top - bottom)) * height];
    const shows = ([u, v]) => u >= 0 && u <= width && v >= 0 && v <= height;
    return { pixel, shows, width, height, step: (right - left) / width };
  }

  /** Add a path up to `row`, less the points that lie within a few pixels of the last. */
  function extend(shape, { x, y }, row, view) {
    for (let at = 0, kept = 0; at <= row; at++) {
      const moved = Math.abs(x[at] - x[kept]) + Math.abs(y[at] - y[kept]) * eastward;
      if (at && at < row && moved < FINEST * view.step) continue;
      kept = at;
      shape.path += `${at ? "L" : "M"}${x[at]},${y[at]}`;
    }
  }

  /** The names that there is room for. Only the chosen and the alerted may cover other tracks. */
  function labels(inView, view) {
    const rank = ({ track, alerted }) => 2 * (track === chosen) + alerted;
    const placed = [];
    for (const each of inView.toSorted((a, b) => rank(b) - rank(a))) {
      if (placed.length >= MOST_LABELS) break;
      const text = nameOf(each.track, each.row);
      const [half, v] = [(LETTER * text.length) / 2, each.at[1] + LINE];
      const u = Math.min(Math.max(each.at[0], half), view.width - half);
      const covers = ([a, b], wider, higher) => Math.abs(a - u) < half + wider && Math.abs(b - v) < higher;
      if (placed.some((other) => covers(other.at, other.half, LINE))) continue;
      if (!rank(each) && inView.some((other) => other !== each && covers(other.at, 4, 0.7 * LINE))) continue;
      placed.push({ ...each, text, half, at: [u, v], shift: u - each.at[0] });
    }
    return placed.map(({ track, row, text, shift }) => ({
      x: track.x[row], y: track.y[row], xshift: shift, yshift: LINE, showarrow: false, borderpad: 0,
      text: track === chosen ? `<b>${plain(text)}</b>` : plain(text), bgcolor: "rgba(255,255,255,0.8)",
    }));
  }

  /** A triangle for each place that has sensors. Where they have been is added to `wakes`. */
  function triangles(time, view, wakes) {
    const sites = new Map();
    for (const sensor of sensors) {
      const row = Math.max(rowAt(sensor.time, time), 0);
      extend(wakes, sensor, row, view);
      const site = `${sensor.x[row]} ${sensor.y[row]}`;
      sites.set(site, [...(sites.get(site) ?? []), plain(short(sensor.name))]);
    }
    const [x, y] = [0, 1].map((axis) => [...sites.keys()].map((site) => +site.split(" ")[axis]));
    return {
      x, y, cliponaxis: false, mode: "markers+text", textposition: "bottom center", hoverinfo: "skip",
      text: [...sites.values()].map((each) => each.join(", ")), textfont: { shadow: "auto" },
      marker: { symbol: "triangle-up", size: 13, color: "#222" },
    };
  }

  function drawMap(time) {
    const [view, trails, inView] = [viewport(), new Map(), []];
    const [ended, own, ellipses, ownEllipse] = [line("#d4d4d4", 1), line("#222", 3), line("#bbb", 1), line("#222", 1)];
    for (const track of tracks) {
      const row = rowAt(track.time, time);
      if (row < 0) continue;
      const tint = colour(answer(track, "class", row));
      if (!trails.has(tint)) trails.set(tint, line(tint, 1.5, 0.55));
      const [alive, at] = [time <= last(track.time), view.pixel(track.x[row], track.y[row])];
      extend(track === chosen ? own : alive ? trails.get(tint) : ended, track, row, view);
      if (alive && view.shows(at)) inView.push({ track, row, tint, at, alerted: raised(track, time).length > 0 });
    }
    const perPixel = (view.step / eastward) * (degrees ? METRES_PER_DEGREE : 1);
    for (const { track, row } of inView)
      if (ellipse(track, row)[0] > FINEST * perPixel) outline(track, row, track === chosen ? ownEllipse : ellipses);
    const [loose, wakes] = [line("#c4c4c4", 2), line("#222", 1, 1, "dot")];
    loose.path = scene.loose.x.map((x, at) => `M${x},${scene.loose.y[at]}H${x + 2 * view.step}`).join("");

    const markers = (some, marker, more) => ({
      x: some.map(({ track, row }) => track.x[row]), y: some.map(({ track, row }) => track.y[row]),
      mode: "markers", hoverinfo: "skip", marker, ...more,
    });
    const ring = (color, size) => ({ symbol: "circle-open", size, color, line: { width: 2.5 } });
    const room = Math.sqrt((Math.min(view.width, view.height) ** 2) / (inView.length || 1));
    const heads = [...Map.groupBy(inView, (each) => each.tint)].map(([color, some]) =>
      markers(some, { color, size: Math.min(Math.max(room / 3, 3.5), 9) }, {
        hoverinfo: "text", hovertext: some.map(({ track, row }) => plain(`Track ${nameOf(track, row)}`)),
        customdata: some.map(({ track }) => track.track),
      }));
    const rings = [
      markers(inView.filter((each) => each.alerted), ring(ALERT, 20)),
      markers(inView.filter((each) => each.track === chosen), ring("#222", 13)),
    ];
    const data = [...heads, ...rings, triangles(time, view, wakes)];
    layout.annotations = labels(inView, view);
    layout.shapes = [loose, ended, ellipses, ...trails.values(), wakes, own, ownEllipse].filter((shape) => shape.path);
    return Plotly.react(map, data, layout, config);
  }

  function list(id, pairs) {
    const cell = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
    byId(id).replaceChildren(...pairs.flatMap(([term, text]) => [cell("dt", term), cell("dd", text)]));
  }

  function stateOf(track, row) {
    const [kind, identity, claimed] = ["class", "identity", "reported_id"].map((n) => answer(track, n, row));
    const chance = track.classes.find(([name]) => name === kind)?.[1][row];
    const [vx, vy] = [track.vx?.[row] ?? 0, track.vy?.[row] ?? 0];
    const course = Math.round((Math.atan2(vx, vy) * 180) / Math.PI + 360) % 360;
    const named = NO_NAME.has(identity) ? "" : ` (${percent(track.identity_probability[row])})`;
    return [
      ["As of", when(track.time[row])],
      ["Position", place(track.x[row], track.y[row])],
      ["Within", track.var_x && `${ellipse(track, row)[0].toFixed(0)} m, with 95%`],
      ["Moving", track.vx && `${Math.hypot(vx, vy).toFixed(1)} m/s on ${course}°`],
      ["Class", kind + (chance === undefined ? "" : ` (${percent(chance)})`)],
      ["Identity", identity + named],
      ["Claims to be", claimed],
    ].filter(([, text]) => text);
  }

  function historyOf(track) {
    const labels = { class: "Class", identity: "Identity", reported_id: "Claims to be" };
    const events = [[track.time[0], "First seen"]];
    for (const [name, changes] of Object.entries(track.answers)) {
      changes.forEach(([row, value], index) => {
        const settled = index === changes.length - 1 && !NO_NAME.has(value) && name !== "reported_id";
        if (row || !NO_NAME.has(value) || value === "unknown")
          events.push([track.time[row], `${labels[name]}${settled ? " settled" : ""}: ${value || "nothing"}`]);
      });
    }
    for (const { time, kind, probability, detail } of raised(track, Infinity))
      events.push([time, `Alert, ${kind} (${percent(probability)}): ${detail}`]);
    events.push([last(track.time), "Last seen"]);
    return events.sort((a, b) => a[0] - b[0]).map(([time, text]) => [when(time), text]);
  }

  function drawChosen(time) {
    const row = rowAt(chosen.time, time);
    const absent = row < 0 ? "It has not been seen yet." : time > last(chosen.time) && "It has ended.";
    list("state", absent ? [["Track", absent]] : stateOf(chosen, row));
    list("history", historyOf(chosen));
    const shares = chosen.shares ?? [];
    list("evidence", shares.map(([name, share]) => [short(name), percent(Math.abs(share)) + (share < 0 ? ", against" : "")]));
    const x = scene.dated ? chosen.time.map(stamp) : chosen.time;
    const curves = chosen.classes.map(([name, y]) => ({ x, y, name: plain(short(name)), line: { color: colour(name) } }));
    if (chosen.answers.identity?.some(([, name]) => !NO_NAME.has(name)))
      curves.push({ x, y: chosen.identity_probability, name: "likeliest identity", line: { color: "#222", dash: "dot" } });
    const now = scene.dated ? stamp(time) : time;
    const cursor = { type: "line", x0: now, x1: now, yref: "paper", y0: 0, y1: 1, line: { color: "#999", width: 1 } };
    const frame = {
      height: 250, font: FONT, margin: { l: 45, r: 10, t: 10, b: 45 }, shapes: absent ? [] : [cursor],
      showlegend: true, legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
      xaxis: { title: { text: scene.dated ? "Time (UTC)" : "Time (s)" }, fixedrange: true, automargin: true },
      yaxis: { range: [-0.02, 1.02], tickformat: ".0%", fixedrange: true },
    };
    const lines = curves.map((curve) => ({ ...curve, mode: x.length > 1 ? "lines" : "markers" }));
    Plotly.react("chart", lines, frame, { displayModeBar: false, responsive: true });
  }

  function extent(axis) {
    let [low, high] = [Infinity, -Infinity];
    for (const each of [...tracks, ...sensors])
      for (const value of each[axis]) [low, high] = [Math.min(low, value), Math.max(high, value)];
    const margin = 0.06 * (high - low) + (degrees ? 1e-3 : 100);
    return [low - margin, high + margin];
  }

  const axis = (name, titles) => ({
    title: { text: titles[+degrees] }, range: extent(name), zeroline: false, automargin: true,
  });
  const layout = {
    font: FONT, showlegend: false, dragmode: "pan", hovermode: "closest",
    margin: MARGIN,
    xaxis: axis("x", ["East (m)", "Longitude (°)"]),
    yaxis: { ...axis("y", ["North (m)", "Latitude (°)"]), scaleanchor: "x", scaleratio: eastward },
  };
  const config = {
    responsive: true, scrollZoom: true, displayModeBar: true, displaylogo: false,
    modeBarButtons: [["zoomIn2d", "zoomOut2d", "resetScale2d"]],
  };

  function draw() {
    // The slider counts from the start, since it would round a date's seconds.
    const time = +slider.value >= +slider.max ? end : start + +slider.value;
    byId("clock").textContent = when(time);
    drawChosen(time);
    return drawMap(time);
  }

  let waiting = false;
  function redraw() {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => draw().finally(() => (waiting = false)));
  }

  /** A track that is not there at this time or in this view is shown when and where it is. */
  function choose(number) {
    chosen = tracks.find((track) => track.track === number);
    chooser.value = number;
    const [first, final] = [chosen.time[0] - start + 1e-4, last(chosen.time) - start - 1e-4];
    if (+slider.value < first || +slider.value > final + 2e-4) slider.value = Math.min(Math.max(+slider.value, first), final);
    const [view, row] = [viewport(), Math.max(rowAt(chosen.time, start + +slider.value), 0)];
    if (!view.shows(view.pixel(chosen.x[row], chosen.y[row])))
      for (const name of ["x", "y"]) {
        const [low, high] = layout[`${name}axis`].range;
        layout[`${name}axis`].range = [-1, 1].map((side) => chosen[name][row] + (side * (high - low)) / 2);
      }
    draw();
  }

  const used = new Set(tracks.flatMap((track) => track.answers.class.map(([, name]) => name)));
  const key = [...scene.colours.filter(([name]) => used.has(name)), ["undecided or unknown", scene.grey]];
  for (const [name, background] of [...key, ...(alerts.length ? [["ring: alert", ALERT]] : [])]) {
    const [entry, swatch] = ["span", "i"].map((tag) => document.createElement(tag));
    swatch.style.background = background;
    entry.append(swatch, name);
    byId("key").append(entry);
  }
  tracks.forEach((track) => {
    const kinds = new Set(raised(track, Infinity).map((alert) => alert.kind));
    chooser.add(new Option([nameOf(track, Infinity), ...kinds].join(", "), track.track));
  });
  Object.assign(slider, { min: 0, max: end - start, value: end - start });

  let timer = 0;
  function toggle() {
    if (!timer && +slider.value >= +slider.max) slider.value = 0;
    timer = timer ? (clearInterval(timer), 0) : setInterval(advance, 100);
    byId("play").textContent = timer ? "Pause" : "Play";
  }
  function advance() {
    slider.value = +slider.value + slider.max / 200;
    if (+slider.value >= +slider.max) toggle();
    redraw();
  }
  byId("play").onclick = toggle;
  slider.oninput = redraw;
  chooser.onchange = () => choose(+chooser.value);

  chosen = tracks.find((track) => alertsOf.has(track.track)) ?? tracks.find((track) => last(track.time) === end);
  chooser.value = chosen.track;
  draw().then(() => {
    map.on("plotly_click", ({ points }) => choose(points[0].customdata));
    map.on("plotly_relayout", redraw);
    redraw(); // now that the axes have their true ranges
  });
})();

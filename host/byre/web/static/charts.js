// Draws each [data-chart], as described by byre.web.charts.Chart, with Chart.js.

const drawn = new Map();
let library;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export async function drawCharts({ again = false } = {}) {
  const places = document.querySelectorAll("[data-chart]");
  // Pages without a chart never load the library.
  if (places.length) await (library ??= loadLibrary());
  for (const [place, { chart, source }] of drawn) {
    if (again || !place.isConnected || source !== place.dataset.chart) {
      chart.destroy();
      drawn.delete(place);
    }
  }
  for (const place of places) {
    if (drawn.has(place)) continue;
    const source = place.dataset.chart;
    place.replaceChildren(document.createElement("canvas"));
    drawn.set(place, { source, chart: new Chart(place.firstChild, configure(JSON.parse(source))) });
  }
}

function loadLibrary() {
  return new Promise((onload) => {
    const script = Object.assign(document.createElement("script"), { src: "/static/Chart.bundle.js", onload });
    document.head.append(script);
  });
}

function configure({ columns, ticks, series, bands, unit, top }) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12 };
  const grid = { color: colour("line") };
  const marks = { color: colour("muted"), font };
  return {
    data: { datasets: series.map(datasetOf) },
    plugins: [{ id: "bands", afterDatasetsDraw: (chart) => bands.forEach((band) => shade(chart, band)) }],
    options: {
      animation: false,
      maintainAspectRatio: false,
      locale: "en",
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          type: "linear", min: 0, max: columns.length, offset: false, stacked: true,
          grid: { ...grid, offset: false, tickLength: 4 },
          afterBuildTicks: (axis) => (axis.ticks = Object.keys(ticks).map((at) => ({ value: +at }))),
          // Fixed margins line up the charts that share a time axis.
          afterFit: (axis) => (axis.paddingRight = 4),
          ticks: { ...marks, align: "start", maxRotation: 0, callback: (at) => ticks[at] },
        },
        y: {
          stacked: true, beginAtZero: true, max: top ?? undefined,
          grid: { ...grid, drawTicks: false }, border: { display: false },
          afterFit: (axis) => (axis.width = 42),
          ticks: {
            ...marks, padding: 4, maxTicksLimit: 5, stepSize: top ? top / 2 : undefined,
            callback: (value) => value + (unit === "%" ? unit : ""),
          },
        },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          filter: (item) => item.raw.y !== null,
          callbacks: {
            title: ([item]) => (item ? columns[item.dataIndex] : ""),
            label: (item) => `${item.dataset.label}: ${item.raw.y}${unit}`,
          },
        },
      },
    },
  };
}

function datasetOf({ label, colour: name, values, style }) {
  const data = values.map((y, column) => ({ x: column + 0.5, y }));
  const shared = { label, data, backgroundColor: colour(name), borderColor: colour(name) };
  if (style === "bars") {
    const barPercentage = values.length > 70 ? 1 : 0.85;
    return { ...shared, type: "bar", stack: "bars", order: 1, categoryPercentage: 1, barPercentage };
  }
  const dashed = style === "dashes";
  return {
    ...shared, type: "line", stack: label, pointRadius: 0, clip: 4, borderJoinStyle: "round",
    borderWidth: dashed ? 1 : 1.75, borderDash: dashed ? [5, 4] : [],
  };
}

function shade({ ctx, chartArea: { top, height }, scales }, band) {
  const [left, right] = [band.start, band.end].map((at) => scales.x.getPixelForValue(at));
  ctx.save();
  ctx.fillStyle = band.colour === "gap" ? hatching(ctx) : colour(band.colour);
  if (right > left) ctx.fillRect(left, top, right - left, height);
  else ctx.fillRect(left - 1, top, 2, height);
  ctx.restore();
}

// A gap is hatched, so that it cannot be taken for a quiet hour.
function hatching(ctx) {
  const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
  const pen = tile.getContext("2d");
  pen.strokeStyle = colour("gap");
  pen.stroke(new Path2D("M0 6L6 0"));
  return ctx.createPattern(tile, "repeat");
}

matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => drawCharts({ again: true }));

// A line plot of the probability of winning, with the same values as a table.

import { createElement, createSvgElement } from "./dom.js";
import { formatPercent } from "./text.js";

const MIN_TICK_DISTANCE = 14; // In percent of the width. Keeps labels apart at the least width.
const MAX_DOT_COUNT = 32;
const MAX_MARKED_RANK = 5;
const MARKER_RADIUS = 8;

const formatLength = (percent) => `${percent}%`;
const createLine = (classes, [x1, y1], [x2, y2]) =>
  createSvgElement(`line${classes}`, { x1, y1, x2, y2 });
const createDot = ([cx, cy], r) => createSvgElement("circle", { cx, cy, r });
const createText = (classes, [x, y], offset, text) =>
  createSvgElement(`text${classes}`, { x, y, ...offset }, text);

/**
 * `points` are at least two `{ label, tick, win_probability }`. A point with a `drop`, which is
 * `{ from, rank }`, is reached by a vertical line from that probability, marked if its rank is high.
 */
export function createPlot(title, points) {
  const [first, last] = [points[0], points.at(-1)].map((point) => point.win_probability);
  const description = `${title}: from ${formatPercent(first)} to ${formatPercent(last)}`;
  return createElement(
    "figure.plot",
    {},
    createElement("figcaption", {}, title),
    createSvgElement("svg", { role: "img", "aria-label": description }, createShapes(points)),
    createElement(
      "details",
      {},
      createElement("summary", {}, "As a table"),
      createElement("table", { "aria-label": title }, points.map(createRow)),
    ),
  );
}

const createRow = ({ label, win_probability: probability, drop }) =>
  createElement(
    "tr",
    {},
    createElement("th", { scope: "row" }, label),
    createElement(
      "td",
      {},
      drop && `${formatPercent(drop.from)}, then `,
      formatPercent(probability),
    ),
  );

/** The y axis in percent: multiples of 10 around the values, at least 20 apart. */
function findRange(points) {
  const values = points.flatMap(({ win_probability: value, drop }) => [value, drop?.from ?? value]);
  const low = Math.min(80, 10 * Math.floor(10 * Math.min(...values)));
  return [low, Math.max(low + 20, 10 * Math.ceil(10 * Math.max(...values)))];
}

/** The indices of the points whose tick is shown: the last, and the others that have room. */
function selectTickIndices(points) {
  const minStep = (MIN_TICK_DISTANCE / 100) * (points.length - 1);
  const lastIndex = points.length - 1;
  const indices = [0];
  points.forEach(({ tick }, index) => {
    const hasRoom = Math.min(index - indices.at(-1), lastIndex - index) >= minStep;
    if (hasRoom && tick !== points[indices.at(-1)].tick) indices.push(index);
  });
  return [...indices, lastIndex];
}

function createShapes(points) {
  const [low, high] = findRange(points);
  const getX = (index) => formatLength((100 * index) / (points.length - 1));
  const getY = (percent) => formatLength((100 * (high - percent)) / (high - low));
  const locate = (index, probability = points[index].win_probability) => [
    getX(index),
    getY(100 * probability),
  ];
  const createDrop = ({ drop }, index) =>
    drop &&
    createSvgElement(
      "g.drop",
      {},
      createLine("", locate(index, drop.from), locate(index)),
      drop.rank <= MAX_MARKED_RANK &&
        createSvgElement(
          "g",
          { transform: `translate(0 ${MARKER_RADIUS})` },
          createDot(locate(index), MARKER_RADIUS),
          createText("", locate(index), {}, drop.rank),
        ),
    );
  return [
    ...[low, (low + high) / 2, high].map((percent) => [
      createLine(".gridline", ["0%", getY(percent)], ["100%", getY(percent)]),
      createText(".y-tick", ["0%", getY(percent)], { dx: -10 }, `${percent}%`),
    ]),
    selectTickIndices(points).map((index) =>
      createText(".x-tick", [getX(index), "100%"], { dy: 24 }, points[index].tick),
    ),
    points
      .slice(1)
      .map(({ drop }, index) => createLine("", locate(index), locate(index + 1, drop?.from))),
    points.length <= MAX_DOT_COUNT && points.map((_, index) => createDot(locate(index), 2.5)),
    points.map(createDrop),
  ];
}

// SPDX-License-Identifier: GPL-2.0
// The bars above the graph, and the range of them that the graph is made of.
/* global profile, loadFolds, varintReader, view, barColour, matchColour, amount, parts */
/* exported timeline, drawTimeline, restrictTree, intervalAt, describeBar, busiestInterval */
"use strict";

const HAS_WEIGHT = 1, HAS_COUNT = 2, CELL_FLAG_RANGE = 4;

// An interval is one bar, or several where there are very many stacks. A range is the numbers of its
// first interval and its last; null stands for all.
const timeline = profile.timeline && {
	...profile.timeline,
	size: profile.timeline.busy.length / profile.timeline.barsPerInterval,
	range: null,
	dragged: null, // the range under the mouse, which the graph does not follow yet
	cells: readCells(),
	matches: { flags: null, weights: null },
};

// A cell is what one stack of the unfolded tree has in one interval.
function readCells() {
	const next = varintReader(document.getElementById("cells").textContent), size = next();
	const cells = { stack: new Int32Array(size), interval: new Uint16Array(size),
		count: new Float64Array(size), weight: new Float64Array(size) };

	for (let cell = 0, stack = 0; cell < size; stack++) {
		for (let end = cell + next(), interval = 0; cell < end; cell++) {
			const word = next(), flags = word % CELL_FLAG_RANGE;

			cells.stack[cell] = stack;
			cells.interval[cell] = interval += (word - flags) / CELL_FLAG_RANGE;
			cells.count[cell] = flags & HAS_COUNT ? next() : 1;
			cells.weight[cell] = flags & HAS_WEIGHT ? next() : cells.count[cell] * profile.timeline.period;
		}
	}
	return cells;
}

// For each cell, its stack in @tree.
function stacksOfCells(tree) {
	if (!tree.stacksOfCells) {
		const folds = tree.id === "folded" && loadFolds(), stacks = timeline.cells.stack;

		tree.stacksOfCells = folds ? stacks.map(stack => folds[stack]) : stacks;
	}
	return tree.stacksOfCells;
}

// Leaves @tree with the samples of the timeline's range.
function restrictTree(tree) {
	if (String(tree.range || null) === String(timeline.range))
		return;
	const [first, last] = timeline.range || [0, timeline.size], { interval, count, weight } = timeline.cells;

	tree.range = timeline.range;
	tree.recount(add => stacksOfCells(tree).forEach((stack, cell) =>
		interval[cell] >= first && interval[cell] <= last && add(stack, count[cell], weight[cell])));
}

// For each interval, the weight of the stacks that have a frame with @flags.
function weightsUnder(flags) {
	const tree = view.tree, { interval, weight } = timeline.cells;
	const has = new Uint8Array(tree.leaf.length), sums = new Float64Array(timeline.size);

	for (const node of tree.outermost(flags))
		has.fill(1, tree.firstStack[node], tree.firstStack[tree.end[node]]);
	stacksOfCells(tree).forEach((stack, cell) => sums[interval[cell]] += has[stack] * weight[cell]);
	return sums;
}

// For each interval, the weight that the search matches; or null.
function matchedWeights() {
	if (timeline.matches.flags !== view.matches)
		timeline.matches = { flags: view.matches, weights: view.matches && weightsUnder(view.matches) };
	return timeline.matches.weights;
}

const indexAt = (share, count) => Math.min(Math.max(Math.floor(share * count), 0), count - 1);
const intervalAt = share => indexAt(share, timeline.size);

function busiestInterval() {
	const heights = matchedWeights() || timeline.busy;

	return intervalAt((heights.indexOf(Math.max(...heights)) + 0.5) / heights.length);
}

function describeBar(share) {
	const { edges, busy, idle } = timeline, bar = indexAt(share, busy.length);

	return [`${edges[bar]},${edges[bar + 1]}`, parts(amount(busy[bar]), idle[bar] && `${amount(idle[bar])} idle`)];
}

// Where several bars share a pixel, the tallest shows: a spike is never averaged away.
function paintBars(context, heights, colour, scale) {
	const { width, height } = context.canvas, pitch = width / heights.length, gap = pitch >= 4 ? 1 : 0;

	context.fillStyle = colour;
	heights.forEach((weight, i) => {
		const x = Math.floor(i * pitch), top = Math.ceil(weight * scale);

		context.fillRect(x, height - top, Math.max(Math.floor((i + 1) * pitch) - x - gap, 1), top);
	});
}

function drawTimeline() {
	const canvas = document.getElementById("bars"), context = canvas.getContext("2d");
	const { edges, busy, barsPerInterval } = timeline, range = timeline.dragged || timeline.range;
	const [first, last] = range || [0, timeline.size - 1], marked = document.getElementById("marked");

	canvas.width = canvas.clientWidth * window.devicePixelRatio;
	canvas.height = canvas.clientHeight * window.devicePixelRatio;
	// With the idle task, all bars of a whole machine would have one height.
	const matched = (matchedWeights() || []).map(weight => weight / barsPerInterval);
	const scale = canvas.height / (Math.max(...busy, ...matched) || 1);

	paintBars(context, busy, barColour(), scale);
	paintBars(context, matched, matchColour(), scale);
	marked.hidden = !range;
	Object.assign(marked.style, { left: `${100 * first / timeline.size}%`, width: `${100 * (last + 1 - first) / timeline.size}%` });
	document.getElementById("range").firstChild.textContent = `${edges[first * barsPerInterval]},`;
	document.getElementById("range").lastChild.textContent = edges[(last + 1) * barsPerInterval];
	document.getElementById("whole").disabled = !timeline.range;
}

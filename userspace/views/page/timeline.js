// SPDX-License-Identifier: GPL-2.0
// The bars above the graph, and the range of them that the graph is made of.
/* global profile, loadTree, loadFolds, varintReader, view, barColour, matchColour, amount, parts, percent */
/* exported timeline, drawTimeline, restrictTree, intervalAt, describeInterval, busiestInterval */
"use strict";

const HAS_WEIGHT = 1, HAS_COUNT = 2, CELL_FLAG_RANGE = 4;

// A range is the numbers of its first interval and its last. null stands for all.
const timeline = profile.timeline && {
	size: profile.timeline.edges.length - 1,
	range: null,
	dragged: null, // the range under the mouse, which the graph does not follow yet
	cells: readCells(),
	bars: null, // what was last painted
};

// A cell is what one stack of the unfolded tree has in one interval. One more stack, after the
// last, has the samples of the idle task a second time.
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

function firstIdleCell() {
	const cell = timeline.cells.stack.indexOf(loadTree("unfolded").leaf.length);

	return cell < 0 ? timeline.cells.stack.length : cell;
}

// For each cell but the idle task's, its stack in @tree.
function stacksOfCells(tree) {
	if (!tree.stacksOfCells) {
		const folds = tree.id === "folded" && loadFolds(), stacks = timeline.cells.stack.subarray(0, firstIdleCell());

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

// With the idle task, all bars of a whole machine would have one height.
function measureBars() {
	if (!timeline.bars) {
		const all = weightsUnder(profile.frames.map(() => true));
		const idle = new Float64Array(timeline.size), { interval, weight } = timeline.cells;

		for (let cell = firstIdleCell(); cell < weight.length; cell++)
			idle[interval[cell]] = weight[cell];
		timeline.bars = { all, idle, busy: all.map((weight, i) => weight - idle[i]) };
	}
	if (timeline.bars.flags !== view.matches)
		Object.assign(timeline.bars, { flags: view.matches, matched: view.matches && weightsUnder(view.matches) });
	return timeline.bars;
}

function busiestInterval() {
	const { busy, matched } = measureBars(), heights = matched || busy;

	return heights.indexOf(Math.max(...heights));
}

function intervalAt(share) {
	return Math.min(Math.max(Math.floor(share * timeline.size), 0), timeline.size - 1);
}

// As --time takes it.
function describeIntervals([first, last]) {
	return `${profile.timeline.edges[first]},${profile.timeline.edges[last + 1]}`;
}

function describeInterval(number) {
	const { all, idle, busy, matched } = measureBars();

	return [describeIntervals([number, number]), parts(amount(busy[number]), idle[number] && `${amount(idle[number])} idle`,
		matched && `matched ${percent(matched[number] / (all[number] || 1))}`)];
}

// Where several bars share a pixel, the tallest shows: a spike is never averaged away.
function paintBars(context, heights, colour, scale) {
	const { width, height } = context.canvas, pitch = width / timeline.size, gap = pitch >= 4 ? 1 : 0;

	context.fillStyle = colour;
	heights.forEach((weight, i) => {
		const x = Math.floor(i * pitch), top = Math.ceil(weight * scale);

		context.fillRect(x, height - top, Math.max(Math.floor((i + 1) * pitch) - x - gap, 1), top);
	});
}

function drawTimeline() {
	const canvas = document.getElementById("bars"), context = canvas.getContext("2d");
	const { busy, matched } = measureBars(), range = timeline.dragged || timeline.range;
	const [first, last] = range || [0, timeline.size - 1], marked = document.getElementById("marked");

	canvas.width = canvas.clientWidth * window.devicePixelRatio;
	canvas.height = canvas.clientHeight * window.devicePixelRatio;
	const scale = canvas.height / (Math.max(...busy, ...matched || []) || 1);

	paintBars(context, busy, barColour(), scale);
	if (matched)
		paintBars(context, matched, matchColour(), scale);
	marked.hidden = !range;
	Object.assign(marked.style, { left: `${100 * first / timeline.size}%`, width: `${100 * (last + 1 - first) / timeline.size}%` });
	describeIntervals([first, last]).split(/(?<=,)/).forEach((end, i) => document.getElementById("range").children[i].textContent = end);
	document.getElementById("whole").disabled = !timeline.range;
}

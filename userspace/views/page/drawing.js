// SPDX-License-Identifier: GPL-2.0
// Paints the rows that are in sight. Frames narrower than a pixel can show are painted as one.
/* global profile */
/* exported view, ROW_HEIGHT, draw, shares, widthOf, rowTop, rowAt, legend, largestChange, barColour, matchColour */
"use strict";

const ROW_HEIGHT = 18, MIN_WIDTH = 0.4, MIN_LABEL_WIDTH = 24;

const view = {
	tree: null,
	root: null,
	zoom: null, // a place: a column and one of its rows
	selected: null, // a place, or null
	inverted: false,
	dark: false,
	widths: "after",
	colours: "amounts", // or shares: what a difference compares
	largestChange: 0,
	matches: null, // a flag for each frame
	height: 0, // of all rows together, or of the window if that is more
	boxes: [], // what was last painted
};

// Hue, its spread, and saturation. Kinds differ by more than hue: see paintMarks().
const PALETTE = {
	user: [32, 16, 88], kernel: [208, 10, 72], jit: [125, 16, 48], cut: [355, 0, 85],
	python: [58, 6, 78], ruby: [325, 8, 62], java: [92, 10, 58], javascript: [250, 8, 62],
	state: [178, 0, 35], group: [40, 0, 6], thin: [40, 0, 0],
};

function shade(hue, saturation, strength) {
	return view.dark ? `hsl(${hue},${saturation * 0.7}%,${22 + strength * 22}%)` :
		`hsl(${hue},${saturation}%,${90 - strength * 32}%)`;
}

function kindColour(kind, variation = 0) {
	const [hue, spread, saturation] = PALETTE[kind];

	return shade(hue + spread * variation, saturation, kind === "group" ? 0.2 : 0.6 + 0.1 * variation);
}

// From -1 to 1, which are the largest change that there is.
function changeColour(change) {
	const strength = Math.sqrt(Math.abs(change));

	return shade(change > 0 ? 4 : 215, Math.min(90, strength * 300), 0.1 + strength * 0.9);
}

function barColour() {
	return shade(26, 85, 1.25);
}

function matchColour() {
	return shade(288, 85, 0.75);
}

// Names, most with a colour.
function legend() {
	const marks = [["too thin to draw", kindColour("thin")]];

	if (profile.frames.some(frame => frame.members))
		marks.push(["x3-70: recursion, 3 to 70 times over"]);
	if (profile.differential)
		return [["grew most", changeColour(1)], ["same", changeColour(0)], ["shrank most", changeColour(-1)], ...marks];
	const names = { user: "user", kernel: "kernel", jit: "JIT", python: "Python", ruby: "Ruby",
		java: "Java", javascript: "JavaScript", cut: "frames missing", state: "waiting" };

	return Object.keys(names).filter(kind => profile.frames.some(frame => frame.kind === kind))
		.map(kind => [names[kind], kindColour(kind)]).concat(marks);
}

function shares(tally) {
	const total = view.tree.total;

	return { before: tally.baseline / (total.baseline || 1), after: tally.weight / (total.weight || 1) };
}

function changeOf(tally) {
	const { before, after } = shares(tally);

	return view.colours === "shares" ? after - before : tally.weight - tally.baseline;
}

// An inverted graph adds up each leaf over all its callers, so it may have a larger one than the tree.
function largestChange() {
	let largest = view.root.children().reduce((most, column) => Math.max(most, Math.abs(changeOf(column.tally))), 0);

	for (let node = 0; node < view.tree.end[0]; node++)
		largest = Math.max(largest, Math.abs(changeOf(view.tree.tallyUnder(node))));
	return largest;
}

function widthOf(tally) {
	const { before, after } = shares(tally);

	return view.widths === "both" ? (before + after) / 2 : view.widths === "before" ? before : after;
}

// From -1 to 1, and the same for a name wherever it stands.
function variationOf(frame) {
	if (frame.variation === undefined) {
		let hash = 0;

		for (const character of frame.label.slice(0, 64))
			hash = Math.imul(hash ^ character.codePointAt(0), 0x9e3779b1);
		frame.variation = hash / 2 ** 31;
	}
	return frame.variation;
}

function boxColour(box) {
	const frame = profile.frames[box.frame];

	if (view.matches && view.matches[box.frame])
		return matchColour();
	if (profile.differential)
		return changeColour(changeOf(box.column.tally) / (view.largestChange || 1));
	return kindColour(frame.kind, variationOf(frame));
}

// Flames rise from the bottom; the inverted graph hangs from the top.
function rowTop(row) {
	return view.inverted ? row * ROW_HEIGHT + 4 : view.height - (row + 1) * ROW_HEIGHT - 4;
}

function rowAt(y) {
	return Math.floor((view.inverted ? y - 4 : view.height - 4 - y) / ROW_HEIGHT);
}

function layOut(width, firstRow, lastRow) {
	const boxes = [], scale = width / (widthOf(view.zoom.column.tally) || 1);
	const pending = [{ column: view.zoom.column, x: 0, width }];
	const addBoxes = ({ column, x, width }) => {
		const from = Math.max(column.row, firstRow), to = Math.min(column.end, lastRow + 1);

		if (from < to)
			column.frames(from, to).forEach((frame, i) => boxes.push({ column, row: from + i, frame, x, width }));
	};

	for (let column = view.zoom.column.parent; column; column = column.parent)
		addBoxes({ column, x: 0, width });
	while (pending.length) {
		const placed = pending.pop();
		let x = placed.x, run = null;

		placed.column.extend(lastRow);
		addBoxes(placed);
		if (placed.column.end > lastRow)
			continue;
		for (const column of placed.column.children()) {
			const width = widthOf(column.tally) * scale;

			if (width >= MIN_WIDTH) {
				pending.push({ column, x, width });
				run = null;
			} else if (run) {
				run.width += width;
				run.thin.push(column);
			} else if (width && column.row >= firstRow) {
				run = { thin: [column], row: column.row, x, width };
				boxes.push(run);
			}
			x += width;
		}
	}
	return boxes;
}

// A cut is hatched, and folded recursion has the edges of a pile.
function paintMarks(context, frame, x, y, width) {
	context.fillStyle = view.dark ? "#fff5" : "#0005";
	if (frame.members) {
		context.fillRect(x, y + 1, width, 1);
		context.fillRect(x, y + ROW_HEIGHT - 3, width, 1);
	}
	for (let at = 0; frame.kind === "cut" && at < width; at += 8) {
		context.fillRect(x + at, y, Math.min(4, width - at), 2);
		context.fillRect(x + at, y + ROW_HEIGHT - 3, Math.min(4, width - at), 2);
	}
}

// The count at the end of a recursion's label is shown whole or not at all. Cgroups differ in their ends.
function fitLabel(frame, room) {
	if (frame.label.length <= room)
		return frame.label;
	if (frame.kind === "group" && frame.label.startsWith("/"))
		return "\u2026" + frame.label.slice(frame.label.length - room + 1);
	const count = frame.members ? frame.label.match(/\)? x[\d-]+$|$/)[0] : "";
	const name = frame.label.slice(0, frame.label.length - count.length);
	const ending = "\u2026" + (room >= count.length + 4 ? count : "");

	return name.slice(0, Math.max(0, room - ending.length)) + ending;
}

function paint(context, box, y, characterWidth) {
	const frame = box.thin ? { label: `${box.thin.length} thin frames` } : profile.frames[box.frame];
	const width = box.width > 3 ? box.width - 1 : box.width;

	context.globalAlpha = box.row < view.zoom.row ? 0.55 : 1;
	context.fillStyle = box.thin ? kindColour("thin") : boxColour(box);
	context.fillRect(box.x, y, width, ROW_HEIGHT - 1);
	paintMarks(context, frame, box.x, y, width);
	context.globalAlpha = 1;
	context.fillStyle = context.strokeStyle = view.dark ? "#fff" : "#000";
	if (width >= MIN_LABEL_WIDTH) {
		context.fillText(fitLabel(frame, Math.floor((width - 6) / characterWidth)),
			box.x + 3, y + ROW_HEIGHT / 2, width - 6);
	}
}

// Worked out apart from the boxes, since the frame may be too thin to have one.
function paintSelection(context, width, scrolled) {
	const { column, row } = view.selected, scale = width / (widthOf(view.zoom.column.tally) || 1);
	let x = 0;

	for (let inner = column; inner.row > view.zoom.row; inner = inner.parent) {
		const siblings = inner.parent.children();

		x += siblings.slice(0, siblings.indexOf(inner)).reduce((sum, each) => sum + widthOf(each.tally), 0) * scale;
	}
	context.strokeRect(Math.min(x + 1, width - 2), rowTop(row) - scrolled + 1,
		Math.max(Math.min(widthOf(column.tally) * scale, width) - 3, 1), ROW_HEIGHT - 3);
}

function draw(canvas, width, height, scrolled) {
	const context = canvas.getContext("2d"), ratio = window.devicePixelRatio;
	const edges = [rowAt(scrolled), rowAt(scrolled + height)];

	Object.assign(canvas, { width: width * ratio, height: height * ratio });
	Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
	context.scale(ratio, ratio);
	Object.assign(context, { font: "11px ui-monospace, monospace", textBaseline: "middle", lineWidth: 2 });
	const characterWidth = context.measureText("m").width;

	view.boxes = layOut(width, Math.min(...edges), Math.max(...edges));
	for (const box of view.boxes)
		paint(context, box, rowTop(box.row) - scrolled, characterWidth);
	if (view.selected)
		paintSelection(context, width, scrolled);
}

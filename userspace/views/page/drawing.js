// SPDX-License-Identifier: GPL-2.0
// Paints the rows that are in sight, and nothing narrower than a pixel can show.
/* global profile */
/* exported view, ROW_HEIGHT, draw, shares, widthOf, rowTop, rowAt, legend */
"use strict";

const ROW_HEIGHT = 18, MIN_WIDTH = 0.4, MIN_LABEL_WIDTH = 24;

const view = {
	tree: null,
	root: null,
	zoom: null, // a place: a column and one of its rows
	selected: null, // a place, or null
	inverted: false,
	dark: false,
	widths: profile.differential ? "both" : "after",
	matches: null, // a flag for each frame
	height: 0, // of all rows together, or of the window if that is more
	boxes: [], // what was last painted
};

// Hue, its spread, and saturation. Kinds differ by more than hue: see paintMarks().
const PALETTE = {
	user: [32, 16, 88], kernel: [208, 10, 72], jit: [125, 16, 48], cut: [355, 0, 85],
	python: [58, 6, 78], ruby: [325, 8, 62], java: [92, 10, 58], javascript: [250, 8, 62],
	state: [178, 0, 35], group: [40, 0, 6],
};

function shade(hue, saturation, strength) {
	return view.dark ? `hsl(${hue},${saturation * 0.7}%,${22 + strength * 22}%)` :
		`hsl(${hue},${saturation}%,${90 - strength * 32}%)`;
}

function kindColour(kind, variation = 0) {
	const [hue, spread, saturation] = PALETTE[kind];

	return shade(hue + spread * variation, saturation, kind === "group" ? 0.2 : 0.6 + 0.1 * variation);
}

// From -1, gone, to 1, new.
function changeColour(change) {
	return shade(change > 0 ? 4 : 215, Math.min(90, Math.abs(change) * 400), 0.1 + Math.abs(change) * 0.8);
}

function matchColour() {
	return shade(288, 85, 0.75);
}

function legend() {
	if (profile.differential)
		return [["grew", changeColour(0.8)], ["same", changeColour(0)], ["shrank", changeColour(-0.8)]];
	const names = { user: "user", kernel: "kernel", jit: "JIT", python: "Python", ruby: "Ruby",
		java: "Java", javascript: "JavaScript", cut: "frames missing", state: "waiting" };

	return Object.keys(names).filter(kind => profile.frames.some(frame => frame.kind === kind))
		.map(kind => [names[kind], kindColour(kind)]);
}

function shares(tally) {
	const total = view.tree.total;

	return { before: tally.baseline / (total.baseline || 1), after: tally.weight / (total.weight || 1) };
}

function widthOf(column) {
	const { before, after } = shares(column.tally);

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
	const frame = profile.frames[box.frame], { before, after } = shares(box.column.tally);

	if (view.matches && view.matches[box.frame])
		return matchColour();
	if (profile.differential)
		return changeColour((after - before) / (Math.max(before, after) || 1));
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
	const boxes = [], scale = width / (widthOf(view.zoom.column) || 1);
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
		let x = placed.x;

		placed.column.extend(lastRow);
		addBoxes(placed);
		if (placed.column.end > lastRow)
			continue;
		for (const column of placed.column.children()) {
			const width = widthOf(column) * scale;

			if (width >= MIN_WIDTH)
				pending.push({ column, x, width });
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

// The count at the end of a recursion's label is shown whole or not at all.
function fitLabel(frame, room) {
	if (frame.label.length <= room)
		return frame.label;
	const count = frame.members ? frame.label.match(/\)? x[\d-]+$|$/)[0] : "";
	const name = frame.label.slice(0, frame.label.length - count.length);
	const ending = "\u2026" + (room >= count.length + 4 ? count : "");

	return name.slice(0, Math.max(0, room - ending.length)) + ending;
}

function paint(context, box, y, characterWidth) {
	const frame = profile.frames[box.frame], width = box.width > 3 ? box.width - 1 : box.width;

	context.globalAlpha = box.row < view.zoom.row ? 0.55 : 1;
	context.fillStyle = boxColour(box);
	context.fillRect(box.x, y, width, ROW_HEIGHT - 1);
	paintMarks(context, frame, box.x, y, width);
	context.globalAlpha = 1;
	context.fillStyle = context.strokeStyle = view.dark ? "#fff" : "#000";
	if (width >= MIN_LABEL_WIDTH) {
		context.fillText(fitLabel(frame, Math.floor((width - 6) / characterWidth)),
			box.x + 3, y + ROW_HEIGHT / 2, width - 6);
	}
	if (view.selected && view.selected.column === box.column && view.selected.row === box.row)
		context.strokeRect(box.x + 1, y + 1, Math.max(width - 2, 1), ROW_HEIGHT - 3);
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
}

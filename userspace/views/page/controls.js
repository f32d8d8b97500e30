// SPDX-License-Identifier: GPL-2.0
// The mouse, the keyboard and the buttons. Names reach the page only as textContent.
/* global profile, loadTree, TopDown, BottomUp, matchFrames, matchedTally */
/* global view, ROW_HEIGHT, draw, shares, widthOf, rowTop, rowAt, legend */
"use strict";

const element = id => document.getElementById(id);
const graph = element("graph"), canvas = element("canvas"), search = element("search");
const hasRecursion = element("folded") !== null;
let unfolded = hasRecursion && !profile.folded;

const percent = share => `${(share * 100).toFixed(2)}%`;
const grouped = number => number.toLocaleString("en-US");

function duration(ns) {
	const [unit, size] = [["s", 1e9], ["ms", 1e6]].find(([, size]) => ns >= size) || ["us", 1e3];

	return `${(ns / size).toFixed(3)} ${unit}`;
}

function describeTally(tally) {
	const { before, after } = shares(tally);

	if (profile.differential)
		return `${percent(before)} before, ${percent(after)} after, ${after < before ? "" : "+"}${percent(after - before)}`;
	return `${percent(after)}, ${grouped(tally.count)} sample${tally.count === 1 ? "" : "s"}, ` +
		(profile.inNanoseconds ? duration(tally.weight) : `${grouped(tally.weight)} events`);
}

function frameAt({ column, row }) {
	return profile.frames[column.frames(row, row + 1)[0]];
}

function describe(place) {
	const frame = place && frameAt(place);

	element("name").textContent = canvas.title = place ? frame.label : "";
	element("figures").textContent = !place ?
		"Click a frame to zoom. Arrow keys move, Enter zooms, Home and End go to the two ends of a stack." :
		[describeTally(place.column.tally), `row ${grouped(place.row)}`, frame.file].filter(Boolean).join(" \u00b7 ");
}

function redraw() {
	draw(canvas, element("extent").clientWidth, graph.clientHeight, graph.scrollTop);
	element("reset").disabled = view.zoom.row === 0;
}

// Fits the height to what is zoomed, keeping the rows in sight where they are.
function refresh() {
	const anchor = rowTop(0) - graph.scrollTop;

	view.height = Math.max((view.zoom.column.lastRow() + 1) * ROW_HEIGHT + 8, graph.clientHeight);
	element("extent").style.height = `${view.height}px`;
	graph.scrollTop = rowTop(0) - anchor;
	redraw();
}

function reveal(row) {
	const top = rowTop(row);

	graph.scrollTop = Math.min(Math.max(graph.scrollTop, top + 2 * ROW_HEIGHT - graph.clientHeight), top - ROW_HEIGHT);
	redraw();
}

function zoomTo(place) {
	view.zoom = place;
	refresh();
}

function select(place) {
	if (!place)
		return;
	view.selected = place;
	describe(place);
	reveal(place.row);
}

function updateSearch() {
	view.matches = search.value ? matchFrames(search.value) : null;
	const { before, after } = view.matches ? shares(matchedTally(view.tree, view.matches)) : {};

	element("matched").textContent = !view.matches ? "" :
		`Matched ${profile.differential ? `${percent(before)} \u2192 ` : ""}${percent(after)}`;
}

function shownChildren(column) {
	return column.children().filter(child => widthOf(child) > 0);
}

// The place one row further from the root, among @choose(columns) where the column branches.
function step({ column, row }, choose) {
	column.extend(row + 1);
	if (row + 1 >= column.end)
		column = choose(shownChildren(column));
	return column && { column, row: row + 1 };
}

const widest = columns => columns.reduce((a, b) => widthOf(b) > widthOf(a) ? b : a, columns[0]);

function towardsRoot({ column, row }) {
	return row > 0 && { column: row > column.row ? column : column.parent, row: row - 1 };
}

function farthest({ column }) {
	for (let next = column; next; next = widest(shownChildren(column)))
		column = next;
	return { column, row: column.end - 1 };
}

function beside({ column, row }, direction) {
	const boxes = view.boxes.filter(box => box.row === row).sort((a, b) => a.x - b.x);

	return boxes[boxes.findIndex(box => box.column === column) + direction];
}

// Where @place is in the current layout, or as far as the way to it is the same.
function findAgain(place) {
	const parts = [];
	let found = { column: view.root, row: 0 };

	for (let column = place.column; column; column = column.parent)
		parts.push(column.frames(column.row, Math.min(column.end, place.row + 1)));
	for (const number of parts.reverse().flatMap(frames => Array.from(frames)).slice(1)) {
		const isSame = place => frameAt(place) === profile.frames[number];
		const next = step(found, columns => columns.find(column => isSame({ column, row: column.row })));

		if (!next || !isSame(next))
			break;
		found = next;
	}
	return found;
}

function rebuild(formerZoom) {
	view.tree = loadTree(hasRecursion && !unfolded ? "folded" : "unfolded");
	view.root = view.inverted ? new BottomUp(view.tree) : new TopDown(view.tree);
	view.selected = null;
	element("invert").setAttribute("aria-pressed", view.inverted);
	element("unfold").setAttribute("aria-pressed", unfolded);
	updateSearch();
	describe(null);
	zoomTo(formerZoom ? findAgain(formerZoom) : { column: view.root, row: 0 });
	reveal(view.zoom.row);
}

// Where the frames that nearly all stacks share would fill the window, begins at their end.
function skipTrunk() {
	const rowsInSight = Math.floor(graph.clientHeight / ROW_HEIGHT);
	let trunk = view.root;

	for (let next = trunk; next && widthOf(next) > 0.9; next = widest(shownChildren(trunk)))
		trunk = next;
	if (trunk.end > rowsInSight - 4)
		reveal(trunk.end + rowsInSight - 8);
}

function setTheme(dark) {
	view.dark = dark;
	document.documentElement.classList.toggle("dark", dark);
	element("theme").setAttribute("aria-pressed", dark);
	element("legend").replaceChildren(...legend().flatMap(([name, colour]) => {
		const swatch = document.createElement("i");

		swatch.style.background = colour;
		return [swatch, name];
	}));
}

const buttons = {
	reset: () => zoomTo({ column: view.root, row: 0 }),
	invert() {
		view.inverted = !view.inverted;
		rebuild();
	},
	unfold() {
		unfolded = hasRecursion && !unfolded;
		rebuild(view.zoom);
	},
	theme() {
		setTheme(!view.dark);
		redraw();
	},
};

function moveAlong(place, outwards) {
	if (outwards)
		return select(step(place, widest));
	const caller = towardsRoot(place);

	if (caller && caller.row < view.zoom.row)
		zoomTo(caller);
	select(caller);
}

// Each is given the selected place.
const keys = {
	ArrowUp: place => moveAlong(place, !view.inverted),
	ArrowDown: place => moveAlong(place, view.inverted),
	ArrowLeft: place => select(beside(place, -1)),
	ArrowRight: place => select(beside(place, 1)),
	Home: () => select(view.zoom),
	End: place => select(farthest(place)),
	Enter: zoomTo,
	Escape: buttons.reset,
	i: buttons.invert,
	u: buttons.unfold,
	d: buttons.theme,
	"/": () => search.select() || search.focus(),
};

function onSearchKey(event) {
	if (event.key === "Escape") {
		search.value = "";
		search.dispatchEvent(new Event("input"));
	}
	if (event.key === "Escape" || event.key === "Enter")
		graph.focus();
}

function onKey(event) {
	if (event.target === search)
		return onSearchKey(event);
	const isForControl = event.target.matches("select") || (event.target.matches("button") && event.key === "Enter");

	if (event.ctrlKey || event.metaKey || event.altKey || isForControl || !keys[event.key])
		return;
	event.preventDefault();
	keys[event.key](view.selected || view.zoom);
}

function boxAt(event) {
	const row = rowAt(event.offsetY + graph.scrollTop);

	return view.boxes.find(box => box.row === row && event.offsetX >= box.x && event.offsetX < box.x + box.width);
}

function listen() {
	const prefersDark = matchMedia("(prefers-color-scheme: dark)");

	setTheme(prefersDark.matches);
	prefersDark.onchange = () => view.dark !== prefersDark.matches && buttons.theme();
	for (const [id, action] of Object.entries(buttons)) {
		element(id).onclick = event => {
			action();
			if (event.detail)
				graph.focus();
		};
	}
	search.oninput = () => {
		updateSearch();
		redraw();
	};
	element("widths").onchange = event => {
		view.widths = event.target.value;
		buttons.reset();
	};
	canvas.onmousemove = event => {
		describe(boxAt(event) || view.selected);
		canvas.style.cursor = boxAt(event) ? "pointer" : "";
	};
	canvas.onmouseleave = () => describe(view.selected);
	canvas.onclick = event => {
		view.selected = boxAt(event) || null;
		describe(view.selected);
		zoomTo(view.selected || view.zoom);
	};
	document.onkeydown = onKey;
	graph.onscroll = redraw;
	new ResizeObserver(refresh).observe(graph);
}

document.title = element("title").textContent = profile.title;
element("description").append(...profile.description.trim().split("\n\n").map(textContent =>
	Object.assign(document.createElement("pre"), { textContent })));
element("widths").hidden = !profile.differential;
element("unfold").disabled = !hasRecursion;
listen();
rebuild();
skipTrunk();
graph.focus();

// SPDX-License-Identifier: GPL-2.0
// Changes what is shown, and keeps it in the page's address. Names reach the page only as textContent.
/* global profile, loadTree, TopDown, BottomUp, matchText, matchPattern, stopMatching */
/* global view, ROW_HEIGHT, draw, widthOf, rowTop, largestChange */
/* global widest, shownChildren, isWithin, spotOf, placeOf, describePlace, describeMatches */
/* global timeline, drawTimeline, restrictTree */
/* exported element, graph, canvas, search, choices, hasRecursion, describe, redraw, refresh */
/* exported zoomTo, select, bringIntoSight, updateSearch, stepThroughMatches, rebuild, remember, restore */
"use strict";

const HINT = "Click a frame to zoom. Arrow keys move, Enter zooms, Ctrl+C copies a name, and n goes to the next match.";
// Of the window, for a frame that is to be seen.
const LEAST_SHARE = 0.06;

const element = id => document.getElementById(id);
const graph = element("graph"), canvas = element("canvas"), search = element("search");
const hasRecursion = element("folded") !== null;
const defaults = {
	search: "", time: "", pattern: false, invert: false, unfold: hasRecursion && !profile.folded,
	widths: profile.differential ? "both" : "after", colours: profile.relative ? "shares" : "amounts",
};
// Each is named after its control.
const choices = { ...defaults };
let tour = null; // the matches, widest first, and which one is shown

function describe([name, figures] = view.selected ? describePlace(view.selected) : ["", HINT]) {
	element("name").textContent = canvas.title = name;
	element("figures").textContent = figures;
}

function redraw() {
	draw(canvas, element("extent").clientWidth, graph.clientHeight, graph.scrollTop);
	element("reset").disabled = view.zoom.row === 0;
	if (timeline)
		drawTimeline();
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

// Where the frames that nearly all stacks share would fill the window, begins at their end.
function skipTrunk() {
	const rowsInSight = Math.floor(graph.clientHeight / ROW_HEIGHT);
	let trunk = view.root;

	for (let next = trunk; next && widthOf(next.tally) > 0.9; next = widest(shownChildren(trunk)))
		trunk = next;
	if (trunk.end > rowsInSight - 4)
		reveal(trunk.end + rowsInSight - 8);
}

// Puts the view in the address: as a step that Back undoes, unless it @amends the latest.
function remember(amends) {
	const words = new URLSearchParams(Object.entries(choices).filter(([key, value]) => value !== defaults[key]));
	const spot = spotOf(view.zoom);

	if (spot)
		words.set("zoom", `${spot.stack}-${spot.depth}`);
	if (String(words) !== location.hash.slice(1))
		history[amends ? "replaceState" : "pushState"](null, "", `#${words}`);
}

function zoomTo(place) {
	view.zoom = place;
	refresh();
	remember();
}

function select(place) {
	if (!place)
		return;
	view.selected = place;
	describe();
	reveal(place.row);
}

// Selects @place, and zooms if that is needed to see it.
function bringIntoSight(place) {
	const shows = column => widthOf(place.column.tally) >= LEAST_SHARE * widthOf(column.tally);
	let column = place.column;

	while (column.parent && shows(column.parent))
		column = column.parent;
	if (!isWithin(place, view.zoom) || !shows(view.zoom.column))
		zoomTo({ column, row: column.row });
	select(place);
}

function showMatches(flags, problem = "") {
	view.matches = flags;
	tour = null;
	element("matched").textContent = flags ? describeMatches(view.tree, flags) : problem;
	element("previous").disabled = element("next").disabled = !flags;
	redraw();
}

function updateSearch() {
	stopMatching();
	if (!choices.search || !choices.pattern)
		return showMatches(choices.search ? matchText(choices.search) : null);
	showMatches(null, "Searching");
	matchPattern(choices.search, showMatches);
}

function stepThroughMatches(direction) {
	if (!view.matches)
		return;
	tour = tour || {
		stops: view.root.matches(view.matches).filter(stop => widthOf(stop.tally) > 0)
			.sort((a, b) => widthOf(b.tally) - widthOf(a.tally)),
		at: direction > 0 ? -1 : 0,
	};
	if (!tour.stops.length)
		return;
	tour.at = (tour.at + direction + tour.stops.length) % tour.stops.length;
	const { stack, row } = tour.stops[tour.at];

	element("matched").textContent = `${describeMatches(view.tree, view.matches)}, ${tour.at + 1} of ${tour.stops.length}`;
	bringIntoSight(placeOf({ stack, depth: view.root.turn(stack, row) }));
}

// The range that "FIRST-LAST" names, or null if the timeline has no such.
function rangeOf(words) {
	const [first, last] = (/^(\d+)-(\d+)$/.exec(words) || []).slice(1).map(Number);

	return first <= last && last < timeline.size ? [first, last] : null;
}

// Makes the controls and the graph follow the choices. The spots are those of the chosen tree.
function rebuild(zoomed, selected) {
	for (const [id, value] of Object.entries(choices)) {
		if (typeof value === "boolean")
			element(id).setAttribute("aria-pressed", value);
		else
			element(id).value = value;
	}
	Object.assign(view, { inverted: choices.invert, widths: choices.widths, colours: choices.colours });
	view.tree = loadTree(hasRecursion && !choices.unfold ? "folded" : "unfolded");
	if (timeline) {
		timeline.range = rangeOf(choices.time);
		restrictTree(view.tree);
	}
	view.root = view.inverted ? new BottomUp(view.tree) : new TopDown(view.tree);
	view.largestChange = profile.differential ? largestChange() : 0;
	view.zoom = placeOf(zoomed);
	if (!widthOf(view.zoom.column.tally))
		view.zoom = placeOf(null);
	view.selected = selected ? placeOf(selected) : null;
	if (view.selected && !(isWithin(view.selected, view.zoom) && widthOf(view.selected.column.tally)))
		view.selected = view.zoom;
	refresh();
	updateSearch();
	describe();
	reveal((view.selected || view.zoom).row);
}

// Shows what the address says. Anybody may have written that.
function restore() {
	const words = new URLSearchParams(location.hash.slice(1));
	const [, stack, depth] = /^(\d+)-(\d+)$/.exec(words.get("zoom")) || [];
	const zoomed = stack ? { stack: Number(stack), depth: Number(depth) } : null;

	for (const [id, usual] of Object.entries(defaults)) {
		const { options, hidden, disabled } = element(id), word = words.get(id);
		const isOffered = word !== null && !hidden && !disabled &&
			(!options || Array.from(options).some(option => option.value === word));

		choices[id] = !isOffered ? usual : typeof usual === "boolean" ? word === "true" : word;
	}
	rebuild(zoomed, zoomed);
	if (!view.zoom.row)
		skipTrunk();
}

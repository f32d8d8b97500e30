// SPDX-License-Identifier: GPL-2.0
// The mouse, the keyboard and the buttons.
/* global profile, view, rowAt, legend, describePlace, describeThin */
/* global widest, step, towardsRoot, farthest, beside, spotOf, placeOf, refolded */
/* global element, graph, canvas, search, choices, hasRecursion, describe, redraw, refresh */
/* global zoomTo, select, bringIntoSight, updateSearch, stepThroughMatches, rebuild, remember, restore */
/* global timeline, chooseRange, onTimelineKey, listenToTimeline */
/* exported choose */
"use strict";

function setTheme(dark) {
	view.dark = dark;
	document.documentElement.classList.toggle("dark", dark);
	element("theme").setAttribute("aria-pressed", dark);
	element("legend").replaceChildren(...legend().map(([name, colour]) => {
		const entry = document.createElement("span"), swatch = document.createElement("i");

		swatch.style.background = colour;
		entry.append(...colour ? [swatch] : [], name);
		return entry;
	}));
}

// The zoomed and the selected frame stay what they were.
function choose(id, value, amends) {
	const spots = [view.zoom, view.selected].map(place => place && spotOf(place));

	choices[id] = value;
	rebuild(...spots.map(spot => spot && id === "unfold" ? refolded(spot, value) : spot));
	remember(amends);
}

const buttons = {
	reset: () => zoomTo(placeOf(null)),
	invert: () => choose("invert", !choices.invert),
	unfold: () => hasRecursion && choose("unfold", !choices.unfold),
	pattern: () => choose("pattern", !choices.pattern),
	previous: () => stepThroughMatches(-1),
	next: () => stepThroughMatches(1),
	whole: () => chooseRange(null),
	theme() {
		setTheme(!view.dark);
		redraw();
	},
};

function moveAlong(place, outwards) {
	if (outwards)
		return select(step(place));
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
	r: buttons.pattern,
	t: () => element("strip").focus(),
	n: buttons.next,
	N: buttons.previous,
	"/": () => search.select() || search.focus(),
};

function onSearchInput() {
	choices.search = search.value;
	updateSearch();
	remember(true);
}

function onSearchKey(event) {
	if (event.key === "Escape") {
		search.value = "";
		onSearchInput();
	}
	if (event.key === "Escape" || event.key === "Enter")
		graph.focus();
	if (event.key === "Enter")
		stepThroughMatches(event.shiftKey ? -1 : 1);
}

function onKey(event) {
	if (event.target === search)
		return onSearchKey(event);
	const isForControl = event.target.matches("button, select") && event.key === "Enter" ||
		event.target.matches("select") && /^Arrow(Up|Down)$/.test(event.key);

	if (event.ctrlKey || event.metaKey || event.altKey || isForControl)
		return;
	if (event.target.id === "strip" && onTimelineKey(event))
		return event.preventDefault();
	if (!keys[event.key])
		return;
	event.preventDefault();
	graph.focus();
	keys[event.key](view.selected || view.zoom);
}

// Text that has been marked comes first.
function onCopy(event) {
	if (document.activeElement === search || String(getSelection()) || !element("name").textContent)
		return;
	event.clipboardData.setData("text/plain", element("name").textContent);
	event.preventDefault();
}

function boxAt(event) {
	const row = rowAt(event.offsetY + graph.scrollTop);

	return view.boxes.find(box => box.row === row && event.offsetX >= box.x && event.offsetX < box.x + box.width);
}

function onPoint(event) {
	const box = boxAt(event);

	describe(box && (box.thin ? describeThin(box.thin) : describePlace(box)));
	canvas.style.cursor = box ? "pointer" : "";
}

function onClick(event) {
	const box = boxAt(event);

	if (box && box.thin)
		return bringIntoSight({ column: widest(box.thin), row: box.row });
	view.selected = box || null;
	describe();
	zoomTo(view.selected || view.zoom);
}

function listen() {
	const prefersDark = matchMedia("(prefers-color-scheme: dark)");
	// The keys belong to the graph again afterwards.
	const handingBack = action => event => {
		action(event);
		graph.focus();
	};

	setTheme(prefersDark.matches);
	prefersDark.onchange = () => view.dark !== prefersDark.matches && buttons.theme();
	for (const [id, action] of Object.entries(buttons))
		element(id).onclick = handingBack(action);
	for (const menu of document.querySelectorAll("select"))
		menu.onchange = handingBack(() => choose(menu.id, menu.value));
	search.oninput = onSearchInput;
	Object.assign(canvas, { onmousemove: onPoint, onmouseleave: () => describe(), onclick: onClick });
	Object.assign(document, { onkeydown: onKey, oncopy: onCopy });
	if (timeline)
		listenToTimeline();
	graph.onscroll = redraw;
	window.onpopstate = restore;
	new ResizeObserver(refresh).observe(graph);
}

document.title = element("title").textContent = profile.title;
document.body.classList.toggle("differential", profile.differential);
element("description").append(...profile.description.trim().split("\n\n").map(textContent =>
	Object.assign(document.createElement("pre"), { textContent })));
element("widths").hidden = element("colours").hidden = !profile.differential;
element("unfold").disabled = !hasRecursion;
listen();
restore();
graph.focus();

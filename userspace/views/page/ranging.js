// SPDX-License-Identifier: GPL-2.0
// The mouse and the keyboard on the timeline.
/* global timeline, drawTimeline, intervalAt, describeBar, busiestInterval */
/* global element, graph, describe, choose */
/* exported chooseRange, onTimelineKey, listenToTimeline */
"use strict";

const PAGE_INTERVALS = 10;
// The ends of the latest range: where it was begun, and the one that Shift moves.
let ends = null;

const inOrder = ([a, b]) => [Math.min(a, b), Math.max(a, b)];
const withinTimeline = (number, room = 0) => Math.min(Math.max(number, 0), timeline.size - 1 - room);

function chooseRange(from, amends) {
	ends = from;
	choose("time", from ? inOrder(from).join("-") : "", amends);
}

// A series of moves is one step for Back.
function moveRange(by, stretches) {
	if (!timeline.range)
		return chooseRange(Array(2).fill(isFinite(by) ? busiestInterval() : withinTimeline(by)));
	const [first, last] = timeline.range, shift = withinTimeline(first + by, last - first) - first;
	const [fixed, moving] = ends && String(inOrder(ends)) === String(timeline.range) ? ends : timeline.range;

	chooseRange(stretches ? [fixed, withinTimeline(moving + by)] : [fixed + shift, moving + shift], true);
}

// Returns whether the key is the timeline's.
function onTimelineKey({ key, shiftKey }) {
	const by = { ArrowLeft: -1, ArrowRight: 1, PageUp: -PAGE_INTERVALS, PageDown: PAGE_INTERVALS,
		Home: -Infinity, End: Infinity }[key];

	if (by)
		moveRange(by, shiftKey);
	else if (key === "Escape")
		chooseRange(null);
	else if (key === "Enter")
		graph.focus();
	return by || key === "Escape" || key === "Enter";
}

function listenToTimeline() {
	const strip = element("strip");
	const shareAt = event => (event.clientX - strip.getBoundingClientRect().left) / strip.clientWidth;
	const under = event => intervalAt(shareAt(event));
	let begunAt = null;

	function drag(to) {
		begunAt = to === null ? null : begunAt;
		timeline.dragged = begunAt === null ? null : inOrder([begunAt, to]);
		drawTimeline();
	}
	strip.onpointerdown = event => {
		if (event.button)
			return;
		strip.setPointerCapture(event.pointerId);
		begunAt = under(event);
		drag(begunAt);
	};
	strip.onpointermove = event => {
		describe(describeBar(shareAt(event)));
		if (begunAt !== null)
			drag(under(event));
	};
	strip.onpointerup = event => {
		if (begunAt !== null)
			chooseRange([begunAt, under(event)]);
		drag(null);
	};
	strip.onpointercancel = () => drag(null);
	strip.onpointerleave = () => describe();
	strip.onfocus = () => describe(["", "Drag a range. Arrow keys move it, with Shift they stretch it, Esc takes all, and Enter leaves."]);
	element("timeline").hidden = false;
}

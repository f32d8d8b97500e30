// SPDX-License-Identifier: GPL-2.0
// What the page says of a frame, and of a search.
/* global profile, shares, frameAt */
/* exported parts, amount, describePlace, describeThin, describeMatches */
"use strict";

const percent = share => `${(share * 100).toFixed(2)}%`;
const grouped = number => number.toLocaleString("en-US");
const signed = (number, format) => (number < 0 ? "-" : "+") + format(Math.abs(number));
const parts = (...texts) => texts.filter(Boolean).join(" \u00b7 ");

function amount(weight) {
	const [unit, size] = [["s", 1e9], ["ms", 1e6]].find(([, size]) => weight >= size) || ["us", 1e3];

	return profile.inNanoseconds ? `${(weight / size).toFixed(3)} ${unit}` : `${grouped(weight)} events`;
}

function describeTally(tally) {
	const { before, after } = shares(tally), growth = tally.weight - tally.baseline;

	if (!profile.differential)
		return `${percent(after)}, ${grouped(tally.count)} sample${tally.count === 1 ? "" : "s"}, ${amount(tally.weight)}`;
	return parts(`${percent(before)} before, ${percent(after)} after, ${signed(after - before, percent)}`,
		`${amount(tally.baseline)} \u2192 ${amount(tally.weight)}, ${signed(growth, amount)}` +
		(tally.baseline ? ` (${signed(growth / tally.baseline, percent)})` : ""));
}

function describeSelf(tally) {
	return profile.differential ? `Self ${amount(tally.baseline)} \u2192 ${amount(tally.weight)}` :
		`Self ${percent(shares(tally).after)}`;
}

// This and the next give a name and figures.
function describePlace(place) {
	const frame = frameAt(place), self = place.column.self(place.row);

	return [frame.label,
		parts(describeTally(place.column.tally), self && describeSelf(self), `row ${grouped(place.row)}`, frame.file)];
}

function describeThin(columns) {
	const sum = { count: 0, weight: 0, baseline: 0 };

	for (const { tally } of columns)
		Object.keys(sum).forEach(key => sum[key] += tally[key]);
	return [`${grouped(columns.length)} too thin to draw`,
		parts(describeTally(sum), "click, or go through them with the arrow keys")];
}

// Each stack counts once, however many of its frames match.
function describeMatches(tree, flags) {
	const { before, after } = shares(tree.outermost(flags).reduce((sum, node) => tree.tallyUnder(node, sum), tree.tally(0, 0)));

	return `Matched ${profile.differential ? `${percent(before)} \u2192 ` : ""}${percent(after)}`;
}

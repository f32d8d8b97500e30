// SPDX-License-Identifier: GPL-2.0
// The ways from one frame to another. A place is a column of the layout and one of its rows. A spot
// is a stack and a depth in it, and so outlasts the layout.
/* global profile, loadTree, loadFolds, view, widthOf */
/* exported frameAt, widest, shownChildren, step, towardsRoot, farthest, beside, isWithin */
/* exported spotOf, placeOf, refolded */
"use strict";

function frameAt({ column, row }) {
	return profile.frames[column.frames(row, row + 1)[0]];
}

function shownChildren(column) {
	return column.children().filter(child => widthOf(child.tally) > 0);
}

const widest = columns => columns.reduce((a, b) => widthOf(b.tally) > widthOf(a.tally) ? b : a, columns[0]);

// The place one row further from the root.
function step({ column, row }) {
	column.extend(row + 1);
	if (row + 1 >= column.end)
		column = widest(shownChildren(column));
	return column && { column, row: row + 1 };
}

function towardsRoot({ column, row }) {
	return row > 0 && { column: row > column.row ? column : column.parent, row: row - 1 };
}

function farthest({ column }) {
	for (let next = column; next; next = widest(shownChildren(column)))
		column = next;
	return { column, row: column.end - 1 };
}

// The next frame in the row, to the left for a @direction of -1, however thin it is.
function beside({ column, row }, direction) {
	const inOrder = parent => direction > 0 ? shownChildren(parent).reverse() : shownChildren(parent);

	for (; column.parent && column !== view.zoom.column; column = column.parent) {
		let pending = inOrder(column.parent);

		for (pending = pending.slice(0, pending.indexOf(column)); pending.length;) {
			const next = pending.pop();

			next.extend(row);
			if (next.end > row)
				return { column: next, row };
			for (const child of inOrder(next))
				pending.push(child);
		}
	}
	return null;
}

function isWithin({ column, row }, outer) {
	while (column && column !== outer.column)
		column = column.parent;
	return column !== null && row >= outer.row;
}

function heaviest(tree, stacks) {
	const weightOf = stack => widthOf(tree.tally(stack, stack + 1));

	return stacks.reduce((a, b) => weightOf(b) > weightOf(a) ? b : a);
}

// null stands for the root.
function spotOf({ column, row }) {
	const stack = row && heaviest(view.tree, column.stacks);

	return row ? { stack, depth: column.turn(stack, row) } : null;
}

// A spot may come from the address, so one that the tree lacks gives the root.
function placeOf(spot) {
	const { leaf, depth } = view.tree;
	const row = spot && spot.depth <= depth[leaf[spot.stack]] ? view.root.turn(spot.stack, spot.depth) : 0;
	let column = view.root;

	for (column.extend(row); column.end <= row; column.extend(row))
		column = column.children().find(child => child.has(spot.stack));
	return { column, row };
}

// Folding takes this mark from recursive functions.
const functionOf = number => profile.frames[number].label.replace(/ \(inlined\)$/, "");
const functionsOf = number => (profile.frames[number].members || [number]).map(functionOf);

// Both are stretches of one recursion, one of them folded. Their plain ends are alike.
function alignRecursion(from, at, to) {
	const wanted = functionsOf(from[at]);
	let head = 0, tail = 1;

	while (head <= at && from[head] === to[head])
		head++;
	while (from.length - tail >= at && from[from.length - tail] === to[to.length - tail])
		tail++;
	if (at < head)
		return at;
	if (at > from.length - tail)
		return to.length - from.length + at;
	return Math.max(0, to.findIndex((number, i) => i >= head && functionsOf(number).includes(wanted[0])));
}

// The index in the path @to of the frame @at of @from. Frames outside all recursion pair off in order.
function align(from, at, to) {
	const numbers = Array.from(new Set([...from, ...to]));
	const recursive = new Set(numbers.filter(number => profile.frames[number].members).flatMap(functionsOf));
	const plain = new Set(numbers.filter(number => !recursive.has(functionsOf(number)[0])));
	const [ours, theirs] = [from, to].map(path => [...path.keys()].filter(i => plain.has(path[i])));
	const n = ours.filter(i => i <= at).length - 1;
	const between = (path, anchors) => path.subarray(anchors[n] + 1, anchors[n + 1]);

	if (ours[n] === at)
		return theirs[n];
	return theirs[n] + 1 + alignRecursion(between(from, ours), at - ours[n] - 1, between(to, theirs));
}

// The same spot in the other tree.
function refolded(spot, toUnfolded) {
	const unfolded = loadTree("unfolded"), folded = loadTree("folded");
	const foldedStacks = loadFolds();
	const [from, to] = toUnfolded ? [folded, unfolded] : [unfolded, folded];
	const stack = !toUnfolded ? foldedStacks[spot.stack] :
		heaviest(unfolded, [...foldedStacks.keys()].filter(each => foldedStacks[each] === spot.stack));

	return { stack, depth: align(from.path(spot.stack), spot.depth, to.path(stack)) };
}

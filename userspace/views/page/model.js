// SPDX-License-Identifier: GPL-2.0
// The stack tree, and the two ways to lay it out. Nothing here recurses on depth.
/* exported profile, loadTree, loadFolds, varintReader, TopDown, BottomUp */
"use strict";

const KINDS = ["user", "kernel", "jit", "python", "ruby", "java", "javascript", "cut", "state", "group"];
const HAS_CHILD = 1, HAS_SIBLING = 2, HAS_SELF = 4, FLAG_RANGE = 8;

const profile = JSON.parse(document.getElementById("profile").textContent);
profile.frames = profile.frames.map(([label, file, kind, shape, members], number) =>
	({ label, file, kind: KINDS[kind], shape: shape || number, members }));

function varintReader(base64) {
	const bytes = atob(base64);
	let at = 0;

	return () => {
		let value = 0;

		for (let scale = 1; ; scale *= 128) {
			const byte = bytes.charCodeAt(at++);

			value += (byte & 127) * scale;
			if (!(byte & 128))
				return value;
		}
	};
}

// Nodes are numbered callers first, so those under a node are a range, and so are its stacks.
class Tree {
	constructor(id) {
		const next = varintReader(document.getElementById(id).textContent), size = next(), stacks = next();

		this.id = id;
		for (const column of ["frame", "parent", "depth", "end", "firstStack"])
			this[column] = new Int32Array(size + 1);
		this.leaf = new Int32Array(stacks);
		// Running sums: entry N is the tally of the stacks before the Nth.
		for (const column of ["count", "weight", "baseline"])
			this[column] = new Float64Array(stacks + 1);
		this.read(next, size);
		this.firstStack[size] = stacks;
		this.end[0] = size;
		this.total = this.tally(0, stacks);
	}

	read(next, size) {
		const hasSibling = new Uint8Array(size);
		let parent = 0, stack = 0;

		for (let node = 1; node < size; node++) {
			const word = next(), flags = word % FLAG_RANGE;

			this.frame[node] = (word - flags) / FLAG_RANGE;
			this.parent[node] = parent;
			this.depth[node] = this.depth[parent] + 1;
			this.firstStack[node] = stack;
			hasSibling[node] = flags & HAS_SIBLING;
			if (flags & HAS_SELF) {
				this.leaf[stack++] = node;
				this.count[stack] = this.count[stack - 1] + next();
				this.weight[stack] = this.weight[stack - 1] + next();
				this.baseline[stack] = this.baseline[stack - 1] + next();
			}
			parent = node;
			for (let closing = !(flags & HAS_CHILD); closing && parent; parent = this.parent[parent]) {
				this.end[parent] = node + 1;
				closing = !hasSibling[parent];
			}
		}
	}

	// Replaces the tallies. @fill is given a function that adds a count and a weight to a stack.
	recount(fill) {
		const { count, weight } = this;

		count.fill(0);
		weight.fill(0);
		fill((stack, samples, more) => {
			count[stack + 1] += samples;
			weight[stack + 1] += more;
		});
		for (let stack = 1; stack < count.length; stack++) {
			count[stack] += count[stack - 1];
			weight[stack] += weight[stack - 1];
		}
		this.total = this.tally(0, this.leaf.length);
	}

	// Adds the stacks from @first up to @end to @sum.
	tally(first, end, sum = { count: 0, weight: 0, baseline: 0 }) {
		sum.count += this.count[end] - this.count[first];
		sum.weight += this.weight[end] - this.weight[first];
		sum.baseline += this.baseline[end] - this.baseline[first];
		return sum;
	}

	tallyUnder(node, sum) {
		return this.tally(this.firstStack[node], this.firstStack[this.end[node]], sum);
	}

	// The frames of a stack, each at the index of its depth.
	path(stack) {
		const frames = new Int32Array(this.depth[this.leaf[stack]] + 1);

		for (let node = this.leaf[stack]; node; node = this.parent[node])
			frames[this.depth[node]] = this.frame[node];
		return frames;
	}

	// The nodes whose frames have @flags, and none of whose callers' do.
	outermost(flags) {
		const nodes = [];

		for (let node = 1; node < this.end[0]; node = flags[this.frame[node]] ? this.end[node] : node + 1) {
			if (flags[this.frame[node]])
				nodes.push(node);
		}
		return nodes;
	}
}

const trees = new Map();

function loadTree(id) {
	if (!trees.has(id))
		trees.set(id, new Tree(id));
	return trees.get(id);
}

// For each stack of the unfolded tree, the one of the folded tree that it is part of.
function loadFolds() {
	return loadTree("unfolded").leaf.map(varintReader(document.getElementById("folds").textContent));
}

// A layout is a tree of columns. A column is the rows, from .row up to .end, that one set of
// stacks shares before it branches, so that depth alone costs no objects. Both kinds have:
//   extend(row)     finds out whether the column reaches @row; .end is a lower bound till then
//   frames(from, to)  the frames of those rows
//   children()      the columns that follow
//   lastRow()       the furthest row of the column and all that follow it
//   has(stack)      whether that is one of its .stacks
//   self(row)       the tally of the stacks that end in the frame there, or null where that says nothing
//   turn(stack, n)  from a row to the depth in that stack, and back
//   matches(flags)  of the root: a stack, a row and a tally for each first frame on a way that has them

class TopDown {
	constructor(tree, node = 0, parent = null) {
		Object.assign(this, { tree, node, parent, row: tree.depth[node], tally: tree.tallyUnder(node) });
		this.end = this.row + 1;
	}

	extend(row) {
		const { end, firstStack } = this.tree;

		for (let last = this.lastNode(); this.end <= row; last++, this.end++) {
			if (end[last + 1] !== end[last] || firstStack[last + 1] !== firstStack[last])
				break;
		}
	}

	lastNode() {
		return this.node + this.end - this.row - 1;
	}

	frames(from, to) {
		return this.tree.frame.subarray(this.node + from - this.row, this.node + to - this.row);
	}

	children() {
		if (!this.known) {
			this.extend(Infinity);
			this.known = [];
			for (let node = this.lastNode() + 1; node < this.tree.end[this.node]; node = this.tree.end[node])
				this.known.push(new TopDown(this.tree, node, this));
		}
		return this.known;
	}

	lastRow() {
		const { leaf, depth, firstStack, end } = this.tree;

		return leaf.subarray(firstStack[this.node], firstStack[end[this.node]])
			.reduce((deepest, node) => Math.max(deepest, depth[node]), 0);
	}

	get stacks() {
		const { firstStack, end } = this.tree, first = firstStack[this.node];

		return new Int32Array(firstStack[end[this.node]] - first).map((_, i) => first + i);
	}

	has(stack) {
		return this.tree.leaf[stack] >= this.node && this.tree.leaf[stack] < this.tree.end[this.node];
	}

	self(row) {
		const node = this.node + row - this.row;

		return row ? this.tree.tally(this.tree.firstStack[node], this.tree.firstStack[node + 1]) : null;
	}

	turn(stack, n) {
		return n;
	}

	matches(flags) {
		const tree = this.tree;

		return tree.outermost(flags).map(node =>
			({ stack: tree.firstStack[node], row: tree.depth[node], tally: tree.tallyUnder(node) }));
	}
}

// From the leaves to their callers. Each of the column's stacks has a cursor, at its last known row.
class BottomUp {
	constructor(tree, stacks = null, cursors = null, parent = null) {
		Object.assign(this, { tree, parent, row: parent ? parent.end : 0, tally: tree.tally(0, 0) });
		this.stacks = stacks || tree.leaf.map((_, stack) => stack);
		this.end = this.row + 1;
		this.frame = 0;
		for (const stack of this.stacks)
			tree.tally(stack, stack + 1, this.tally);
		if (!cursors)
			return;
		this.cursors = cursors;
		this.start = cursors[0];
		// Recursions that differ in their counts share a column, which shows none.
		this.frame = tree.frame[this.start];
		if (cursors.some(node => tree.frame[node] !== this.frame))
			this.frame = profile.frames[this.frame].shape;
	}

	extend(row) {
		const { frame, parent } = this.tree, cursors = this.cursors;

		for (; cursors && this.end <= row; this.end++) {
			const next = frame[parent[cursors[0]]];

			for (let i = 0; i < cursors.length; i++) {
				if (!next || frame[parent[cursors[i]]] !== next)
					return;
			}
			for (let i = 0; i < cursors.length; i++)
				cursors[i] = parent[cursors[i]];
		}
	}

	frames(from, to) {
		const frames = [];

		for (let row = this.row, node = this.start; row < to; row++, node = this.tree.parent[node]) {
			if (row >= from)
				frames.push(row === this.row ? this.frame : this.tree.frame[node]);
		}
		return frames;
	}

	children() {
		if (this.known)
			return this.known;
		const tree = this.tree, groups = new Map();

		this.extend(Infinity);
		this.stacks.forEach((stack, i) => {
			const node = this.cursors ? tree.parent[this.cursors[i]] : tree.leaf[stack];
			const shape = profile.frames[tree.frame[node]].shape;

			if (!node)
				return;
			if (!groups.has(shape))
				groups.set(shape, { stacks: [], cursors: [] });
			groups.get(shape).stacks.push(stack);
			groups.get(shape).cursors.push(node);
		});
		this.known = Array.from(groups.values(), group => new BottomUp(tree, group.stacks, group.cursors, this));
		return this.known.sort((a, b) => b.tally.weight - a.tally.weight);
	}

	lastRow() {
		const { leaf, depth } = this.tree;

		return this.stacks.reduce((deepest, stack) => Math.max(deepest, depth[leaf[stack]]), 0);
	}

	has(stack) {
		return this.stacks.includes(stack);
	}

	self(row) {
		return row === 1 ? this.tally : null;
	}

	turn(stack, n) {
		return n && this.tree.depth[this.tree.leaf[stack]] + 1 - n;
	}

	// Stacks share a place if they have the same shapes on the way to it, which a hash stands for.
	matches(flags) {
		const tree = this.tree, found = new Map();

		for (const stack of tree.outermost(flags).flatMap(node => Array.from(new TopDown(tree, node).stacks))) {
			let low = 0, high = 0, row = 0;

			for (let node = tree.leaf[stack], isDone = false; !isDone; node = tree.parent[node], row++) {
				const shape = profile.frames[tree.frame[node]].shape;

				low = Math.imul(low ^ low >>> 15 ^ shape, 0x9e3779b1);
				high = Math.imul(high ^ high >>> 13 ^ low, 0x85ebca6b);
				isDone = flags[tree.frame[node]];
			}
			const way = `${low} ${high}`;

			if (!found.has(way))
				found.set(way, { stack, row, tally: tree.tally(0, 0) });
			tree.tally(stack, stack + 1, found.get(way).tally);
		}
		return Array.from(found.values());
	}
}

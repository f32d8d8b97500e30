// SPDX-License-Identifier: GPL-2.0
// Which frames a search matches: a flag for each. Folded recursion matches if one of its frames does.
/* global profile */
/* exported matchText, matchPattern, stopMatching */
"use strict";

const PATIENCE_MS = 3000;
let worker = null, deadline = 0;

function withRecursion(plain, text) {
	return Uint8Array.from(profile.frames, (frame, number) => number > 0 &&
		(frame.members ? frame.members.some(member => plain[member]) || frame.label === text : plain[number]));
}

function matchText(text) {
	const wanted = text.toLowerCase();

	return withRecursion(profile.frames.map(frame => frame.label.toLowerCase().includes(wanted)), text);
}

function stopMatching() {
	clearTimeout(deadline);
	if (worker)
		worker.terminate();
	worker = null;
}

function answerInWorker({ data: { text, labels } }) {
	try {
		const pattern = new RegExp(text);

		postMessage({ plain: labels.map(label => pattern.test(label)) });
	} catch (error) {
		postMessage({ problem: error instanceof SyntaxError ? "Not a pattern" : "Pattern too slow" });
	}
}

const workerAddress = URL.createObjectURL(new Blob([`onmessage = ${answerInWorker}`], { type: "text/javascript" }));

// A pattern can take for ever, and only a worker can be stopped. Calls @done with flags, or with null and why.
function matchPattern(text, done) {
	const finish = ({ plain, problem }) => {
		stopMatching();
		done(plain ? withRecursion(plain) : null, problem);
	};

	worker = new Worker(workerAddress);
	worker.onmessage = event => finish(event.data);
	worker.postMessage({ text, labels: profile.frames.map(frame => frame.members ? "" : frame.label) });
	deadline = setTimeout(finish, PATIENCE_MS, { problem: "Pattern too slow" });
}

// SPDX-License-Identifier: GPL-2.0
// Has node's own modules call back, for ever. Each time it prints V8's stack, and waits a little.
'use strict';

const assert = require('assert');
const { EventEmitter } = require('events');
const fs = require('fs');
const { Readable, Transform, Writable, pipeline } = require('stream');
const util = require('util');

let calls = 0;

function wait() {
  for (const end = performance.now() + 3; performance.now() < end;);
}

// Most calls are quick, so that their callers get compiled.
function probe() {
  if (++calls % 997)
    return;
  const holder = {};
  Error.captureStackTrace(holder, probe);
  const sites = holder.stack.filter((site) => site.getFileName() && !site.isAsync());
  fs.writeSync(1, `theirs ${JSON.stringify(sites.reverse().map((site) =>
    [site.getFunctionName(), site.getFileName(), site.getLineNumber()]))}\n`);
  wait();
}

const emitter = new EventEmitter().on('event', probe).on('event', () => probe());
const inspected = { list: [new Map([[1, { [util.inspect.custom]: () => probe() }]])] };
const compared = () => ({ a: [{ get b() { return probe(); } }] });

async function round() {
  for (let i = 0; i < 50; i++) {
    emitter.emit('event');
    util.format('%o', inspected);
    assert.deepStrictEqual(compared(), compared());
    JSON.stringify([i], (key, value) => probe() || value);
    [3, 1, 2].sort((a, b) => probe() || a - b);
  }
  await util.promisify(pipeline)(Readable.from('abcdefghijklmnopqrstuvwxyz'.split('')),
    new Transform({ transform: (chunk, _, done) => done(probe(), chunk) }),
    new Writable({ write: (chunk, _, done) => done(probe()) }));
  setImmediate(round);
}

Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (_, sites) => sites;
process.on('SIGUSR1', () => {});
process.kill(process.pid, 'SIGWINCH');
round();

// SPDX-License-Identifier: GPL-2.0
// Keeps making functions, running them until they are compiled, and having the collector move or
// free them. Function N is made_N in made_N.js, on line N % 50 + 1, and is called by caller_(N % 2).
'use strict';

const v8 = require('v8');
const vm = require('vm');

v8.setFlagsFromString('--expose-gc');
v8.setFlagsFromString('--stress-compaction');
const collect = vm.runInNewContext('gc');
const kept = [];

function litter(size) {
  return Array.from({ length: size }, (_, i) => ({ i })).length;
}
function caller_0(made, work) {
  return made(work) + 1;
}
function caller_1(made, work) {
  return made(work) + 2;
}

// Names of one and of two bytes a character, given or inferred, after each kind of line's end.
function make(number) {
  const before = ['\n', '\r\n', '\r', '\u2028'][number % 4].repeat(number % 50);
  const name = `made_${number}${['', 'ß', '計𠮷'][number % 3]}`;
  const body = '(work) { let sum = 0; for (let i = 0; i < 9; i++) sum += work(i); return sum; }';
  const source = number % 5 ? `(function ${name}${body})` : `{ const o = {}; o.${name} = function${body} }`;
  return vm.runInThisContext(before + source, `/made/made_${number}.js`);
}

process.on('SIGUSR1', () => {});
require('fs').writeSync(1, 'ready\n');
process.kill(process.pid, 'SIGWINCH');
for (let number = 0; ; number++) {
  const place = number % 13, old = (number * 7) % kept.length || 0;
  kept[place] = [number, make(number)];
  for (const [n, made] of [kept[place], kept[old]]) {
    const caller = n % 2 ? caller_1 : caller_0;
    for (let i = 0; i < (n % 7 ? 50 : 2000); i++)
      caller(made, litter);
    if (number % 16 === 0)
      caller(made, (i) => i || collect() || 0);
  }
}

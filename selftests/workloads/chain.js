// SPDX-License-Identifier: GPL-2.0
// chain.js COLD HOT [given_up]: spins below COLD functions that each run once, and so are
// interpreted, and HOT calls that are compiled. With a third word, V8 gives up their code there.
'use strict';

const vm = require('vm');

const [cold, hot] = process.argv.slice(2, 4).map(Number);
const WARM_ROUNDS = 20;
const settings = { step: 1 };
const exits = [];

function rungA(left) {
  return (left > 1 ? rungB(left - 1) : floor()) + settings.step;
}
function rungB(left) {
  return (left > 1 ? rungC(left - 1) : floor()) + settings.step;
}
function rungC(left) {
  return (left > 1 ? rungA(left - 1) : floor()) + settings.step;
}
function floor() {
  return Reflect.apply(exits[0], null, []);
}

function spin() {
  if (process.argv[4])
    delete settings.step;
  process.on('SIGUSR1', () => {});
  require('fs').writeSync(1, 'ready\n');
  process.kill(process.pid, 'SIGWINCH');
  for (let x = 0; ; x = (x * 3 + 1) | 0);
}

// Each is on the line of its number.
function coldFunctions() {
  const lines = Array.from({ length: cold }, (_, i) =>
    `function cold${i + 1}(last) { return ${i + 1 < cold ? `cold${i + 2}` : 'last'}(last) + 1; }`);
  return vm.runInThisContext(`${lines.join('\n')}\ncold1`, 'cold.js');
}

// The pauses let the compiler's threads finish. Every branch is taken, lest its first time undo it.
async function main() {
  const functions = [() => 0, () => 1, () => 2];
  for (let round = 0; hot && round < WARM_ROUNDS; round++) {
    for (let i = 0; i < 1000; i++) {
      exits[0] = functions[i % 3];
      rungA(30 + i % 3);
    }
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  exits[0] = spin;
  const last = hot ? rungA.bind(null, hot) : spin;
  (cold ? coldFunctions() : last)(last);
}

main();

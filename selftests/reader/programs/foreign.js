// SPDX-License-Identifier: GPL-2.0
// Runs code that is generated but is no JavaScript, and a function too long to find the start of.
'use strict';

// (func (export "spin") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
const { spin } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(
  '0061736d0100000001050160017f0003020100070801047370696e00000a10010e000340200041016b22000d000b0b',
  'hex'))).exports;
const long = new Function('o', 'callee',
  `${'o.a = o.b + o.c;\n'.repeat(3000)}return callee();`);
const text = 'ab'.repeat(300);

function inWasm() {
  spin(300000);
}
function inRegExp() {
  return /(a|b)*c/.test(text);
}
function inLong() {
  for (let i = 0; i < 10; i++)
    long({ a: 1, b: 2, c: 3 }, i ? afterLong : Object); // so that neither is inlined
}
function afterLong() {
  let x = 0;
  for (let i = 0; i < 20000; i++)
    x = (x * 3 + i) | 0;
  return x;
}

process.on('SIGUSR1', () => {});
process._kill(process.pid, 28);
for (const end = Date.now() + 1000 * (process.argv[2] || 1e6); Date.now() < end;)
  [inWasm, inRegExp, inLong].forEach((work) => work());

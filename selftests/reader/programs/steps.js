// SPDX-License-Identifier: GPL-2.0
// Makes each kind of call once between two SIGWINCH, in the tier that its argument names.
// Each function has one caller, on the line that ends in a comment with its name.
'use strict';

const native = (name) => new Function('f', `return %${name}(f)`);

function leaf(a) {
  return a * 3 + 1;
}
function middle(a) {
  const b = a + 1;
  return leaf(b) + b; // leaf
}
function tooFew(a, b, c) {
  return c === undefined ? a : b;
}
function tooMany(a) {
  return a + 1;
}
function applied(a, b) {
  return a + b;
}
function boundTo(a, b) {
  return a - b;
}
function spreadTo(a, b) {
  return a * b;
}
function Made(a) {
  this.a = a;
}
function visitor(a) {
  total += a;
}
function* generator(a) {
  yield a;
}
function thrower(a) {
  throw a;
}
function recursive(depth) {
  return depth ? recursive(depth - 1) + 1 : 0; // recursive
}

let total = 0;
const bound = boundTo.bind(null, 1), pair = [1, 2], one = [1];
const holder = { get getter() { return total & 1; } };

function work(a) {
  total = middle(a); // middle
  total += tooFew(a); // tooFew
  total += tooMany(a, 1, 2, 3); // tooMany
  total += applied.apply(null, pair); // applied
  total += bound(a); // boundTo
  total += spreadTo(...pair); // spreadTo
  total += new Made(a).a; // Made
  one.forEach(visitor); // visitor
  total += holder.getter; // get getter
  total += /a+b/.test('caab') + recursive(3); // recursive
  total += generator(a).next().value; // generator
  try {
    thrower(a); // thrower
  } catch (thrown) {
    total += thrown;
  }
}

const tier = process.argv[2];
const functions = [leaf, middle, tooFew, tooMany, applied, boundTo, spreadTo, Made, visitor,
  generator, thrower, recursive, Object.getOwnPropertyDescriptor(holder, 'getter').get, work];

functions.forEach(native('PrepareFunctionForOptimization'));
for (let i = 0; i < 3; i++)
  work(i);
if (tier !== 'Interpreter')
  functions.forEach(native(tier));
for (let i = 0; i < 2; i++) {
  process._kill(process.pid, 28 * i);
  work(i); // work
}
process._kill(process.pid, 28);

// SPDX-License-Identifier: GPL-2.0
// hot.js [SECONDS]: ten functions that take most of the time, the first of them most, and others.
'use strict';

const numbers = Int32Array.from({ length: 4096 }, (_, i) => (i * 2654435761) >>> 12);

// Small enough to be inlined, but its divisions are most of what its caller does.
function planted(x) {
  return ((((x % 1009) * 31 + 7) % numbers[5] + 1000003) % numbers[9] + 77777777) % numbers[11];
}
function innocent(count) {
  let x = 1;
  while (count--)
    x = planted(x);
  return x;
}

const kernels = {
  checksum(count) {
    let sum = 1;
    for (let i = 0; i < count; i++) sum = (sum * 31 + numbers[i & 4095]) % 65521;
    return sum;
  },
  divisors(count) {
    let found = 0;
    for (let i = 1; i < count; i++) found += numbers[found & 4095] % i === 0;
    return found;
  },
  roots(count) {
    let x = 2.5;
    while (count--) x = Math.sqrt(x + count);
    return x | 0;
  },
  chase(count) {
    let at = 1;
    while (count--) at = numbers[(at + count) & 4095] % 4093;
    return at;
  },
  shuffle(count) {
    let x = 1;
    while (count--) x = ((x ^ x << 13 ^ x >> 7) & 0xfffffff) % 1000003 + 1;
    return x;
  },
  logistic(count) {
    let x = 0.3;
    while (count--) x = 3.9 * x * (1 - x) / 1.0001;
    return x | 0;
  },
  collatz(count) {
    let x = 27;
    while (count--) x = x === 1 ? count % 999 + 2 : x & 1 ? 3 * x + 1 : x >> 1;
    return x;
  },
  fractions(count) {
    let x = 1.5;
    while (count--) x = 1 + 1 / x;
    return x | 0;
  },
  residues(count) {
    let x = 3;
    while (count--) x = (x * x + count) % 10007;
    return x;
  },
};

function minor(count) {
  let x = 0;
  while (count--) x ^= numbers[count & 4095];
  return x;
}

const end = Date.now() + 1000 * (process.argv[2] || 1e6);
// One call serves all, so that none is inlined in it.
const all = [innocent, innocent, ...Object.values(kernels)];

process.on('SIGUSR1', () => {});
for (let round = 0; Date.now() < end; round++) {
  all.forEach((kernel) => kernel(20000));
  minor(200);
  // A signal to itself would end node's own profile.
  if (round === 50 && !process.argv[2]) {
    require('fs').writeSync(1, 'ready\n');
    process.kill(process.pid, 'SIGWINCH');
  }
}

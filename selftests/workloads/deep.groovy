// SPDX-License-Identifier: GPL-2.0
// deep.groovy CALLS: works without end below so many dynamic calls, of some 25 frames each.
def price(item) { item % 7 == 0 ? [1, 2, 3].collect { it * item }.sum() : "item ${item}".size() }
def planted(total) { 20000.times { total = (total * 31 + it) % 1000003 }; total }
def work() {
    def total = 0
    println "ready"
    while (true) total = planted(total + (1..1000).sum { price(it) })
}
def descend(left) { left == 0 ? work() : [left].collect { descend(it - 1) }[0] }
new Thread(null, { descend(args[0] as int) }, "deep", 64 << 20).start()

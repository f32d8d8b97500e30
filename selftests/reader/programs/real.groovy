// SPDX-License-Identifier: GPL-2.0
def price(item) { item % 7 == 0 ? [1, 2, 3].collect { it * item }.sum() : "item ${item}".size() }
def work() {
    def total = 0
    3000.times {
        total += price(it)
        try { if (it % 100 == 0) throw new IllegalStateException() } catch (failure) { total++ }
    }
    total
}
def descend(left) { left == 0 ? work() : descend(left - 1) + 1 }
20.times { descend(150) }

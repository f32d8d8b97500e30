// SPDX-License-Identifier: GPL-2.0

// Works at the bottom of a deep goroutine, while another sends it SIGWINCH for the tracer.
package main

import (
	"os"
	"runtime"
	"sort"
	"syscall"
	"time"
)

const depth = 500
const signals = 300

var kept []int

func interrupt(thread int) {
	for i := 0; i < signals; i++ {
		time.Sleep(500 * time.Microsecond)
		syscall.Tgkill(syscall.Getpid(), thread, syscall.SIGWINCH)
	}
	os.Exit(0)
}

//go:noinline
func work() {
	go interrupt(syscall.Gettid())
	for {
		kept = make([]int, 20)
		for i := range kept {
			kept[i] = i * 7919 % 1009 * time.Now().Nanosecond()
		}
		sort.Ints(kept)
		// This works on the system's stack.
		runtime.Callers(0, make([]uintptr, 16))
	}
}

//go:noinline
func descend(left int) {
	if left > 1 {
		descend(left - 1)
	} else {
		work()
	}
}

func main() {
	runtime.LockOSThread()
	descend(depth)
}

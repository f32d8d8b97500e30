// SPDX-License-Identifier: GPL-2.0

// Works at the bottom of a deep goroutine, while another sends it SIGWINCH for the tracer.
package main

import (
	"os"
	"runtime"
	"sort"
	"sync/atomic"
	"syscall"
	"time"
)

const depth = 500
const signals = 300

var kept []int
var isOver int32

func interrupt(thread int) {
	for i := 0; i < signals; i++ {
		time.Sleep(500 * time.Microsecond)
		syscall.Tgkill(syscall.Getpid(), thread, syscall.SIGWINCH)
	}
	atomic.StoreInt32(&isOver, 1)
}

//go:noinline
func work() {
	go interrupt(syscall.Gettid())
	for atomic.LoadInt32(&isOver) == 0 {
		kept = make([]int, 20)
		for i := range kept {
			kept[i] = i * 7919 % 1009 * time.Now().Nanosecond()
		}
		sort.Ints(kept)
		// This works on the system's stack.
		runtime.Callers(0, make([]uintptr, 16))
	}
	// An exit by the other thread would kill this one while the tracer looks at it.
	os.Exit(0)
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

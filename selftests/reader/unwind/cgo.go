// SPDX-License-Identifier: GPL-2.0

// Calls C, which calls Go again. There the goroutine's stack grows, and so moves.
// With an argument, it only spins, until the scheduler preempts it.
package main

// void c_calls_back(void);
import "C"

import (
	"os"
	"runtime"
	"sync/atomic"
)

var sink int64

//go:noinline
func grow(left int) {
	var room [256]int64

	if left > 0 {
		grow(left - 1)
	}
	atomic.AddInt64(&sink, room[sink&255]+1)
}

// It makes no call, so only a signal can stop it for the collector.
//
//go:noinline
func spin() {
	for i := int64(0); i < 100000; i++ {
		sink += i
	}
}

//export callback
func callback() {
	grow(20)
	spin()
}

//go:noinline
func throughC(done chan bool) {
	C.c_calls_back()
	done <- true
}

func spinForever() {
	go func() {
		for {
			spin()
		}
	}()
	select {}
}

func main() {
	done := make(chan bool)

	if len(os.Args) > 1 {
		spinForever()
	}
	go func() {
		for {
			runtime.GC()
		}
	}()
	for {
		go throughC(done)
		<-done
	}
}

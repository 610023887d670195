// Command lodger finds injected code in memory images and dumps.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/lodger-forensics/lodger/cli"
)

func main() {
	ballast := delayCollections()
	status := cli.Main(os.Args[1:], stoppable(os.Stdout), os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

// delayCollections spares short runs the garbage collections that a small heap would set off, a third of their time.
// It returns a ballast that is never touched, and so costs no memory.
func delayCollections() []byte {
	// Making the ballast would itself set one off, so the shortest runs have none at all.
	const size, grace, off = 24 << 20, 25 * time.Millisecond, -1
	usual := debug.SetGCPercent(off)
	time.AfterFunc(grace, func() {
		if chosen := debug.SetGCPercent(usual); chosen != off { // a command has set its own
			debug.SetGCPercent(chosen)
		}
	})
	return make([]byte, size)
}

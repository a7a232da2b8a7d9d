//go:build linux

package sandbox

import (
	"runtime"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// onOwnThread runs work on a thread that ends with it, so work may change the thread's namespaces.
func onOwnThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			result <- work()
			return
		}
		// The main thread cannot end, and /proc/self shows it. While it is held here, the next try gets another.
		defer runtime.UnlockOSThread()
		result <- onOwnThread(work)
	}()
	return <-result
}

// inNetwork runs work in a network namespace. Sockets that it opens stay there.
func inNetwork(namespace netns.NsHandle, work func() error) error {
	return onOwnThread(func() error {
		if err := netns.Set(namespace); err != nil {
			return err
		}
		return work()
	})
}
